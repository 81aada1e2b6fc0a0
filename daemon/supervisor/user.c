#include "daemon/supervisor/user.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "proto/checked.h"

/* A worker that dies sooner than this counts towards a crash loop. */
#define STEADY_NS (10 * NS_PER_SECOND)
#define BACK_OFF_FIRST_MS 50
#define BACK_OFF_MS_MAX 1000

User *user_find(const Supervisor *supervisor, uint32_t uid)
{
    LIST_EACH (User, user, &supervisor->users, link)
        if (user->uid == uid)
            return user;
    return NULL;
}

User *user_for(Supervisor *supervisor, uint32_t uid)
{
    User *user = user_find(supervisor, uid);
    if (user || !(user = calloc(1, sizeof *user)))
        return user;
    user->uid = uid;
    offenders_init(&user->offenders, supervisor->loop, &supervisor->settings, uid);
    list_init(&user->link);
    list_append(&supervisor->users, &user->link);
    return user;
}

bool user_is_privileged(uint32_t uid)
{
    return uid == 0 || uid == geteuid();
}

void user_record_fault(User *user, const FaultRecord *record, uint64_t worker_lifetime_ns)
{
    user->faults[user->fault_count++ % USER_FAULTS_KEPT] = *record;
    if (!record->worker.isolated)
        user->early_deaths = worker_lifetime_ns < STEADY_NS ? user->early_deaths + 1 : 0;
}

uint64_t user_back_off_ms(const User *user)
{
    if (user->early_deaths < 2)
        return 0;
    uint64_t doublings = min_u64(user->early_deaths - 2, 16);
    uint64_t newest_ns = user->faults[(user->fault_count - 1) % USER_FAULTS_KEPT].at_ns;
    uint64_t due_ms = min_u64((uint64_t)BACK_OFF_FIRST_MS << doublings, BACK_OFF_MS_MAX);
    return due_ms - min_u64((uv_hrtime() - newest_ns) / NS_PER_MS, due_ms);
}
