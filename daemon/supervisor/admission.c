#include "daemon/supervisor/admission.h"

#include <inttypes.h>
#include <unistd.h>

#include "daemon/supervisor/child.h"

static bool is_in_group(int socket, const struct ucred *peer, uint64_t group)
{
    static gid_t groups[NGROUPS_MAX];
    socklen_t size = sizeof groups;
    if (peer->gid == group)
        return true;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return false;
}

static bool is_permitted(const Settings *settings, int socket, const struct ucred *peer,
                         Error *error)
{
    if (user_is_privileged(peer->uid))
        return true;
    if (settings->group == SETTING_NO_GROUP)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "this daemon belongs to uid %u, and you are uid %u; start your own clmuxd",
                         geteuid(), peer->uid);
    return is_in_group(socket, peer, settings->group) ||
           error_set(error, ERROR_PERMISSION_DENIED,
                     "this daemon admits the group with gid %" PRIu64
                     ", and this process of uid %u "
                     "is not in it; have the user added to the group, then log in again",
                     settings->group, peer->uid);
}

static bool has_room(uint64_t used, uint64_t limit, const char *things, const char *flag,
                     Error *error)
{
    if (used < limit)
        return true;
    error_format(error, ERROR_QUOTA_EXCEEDED,
                 "this user has %" PRIu64 " %s, which is the limit; close one, or raise %s", used,
                 things, flag);
    error_set_amounts(error, 1, used, limit);
    return false;
}

User *admission_check(Supervisor *supervisor, int socket, const struct ucred *peer, Error *error)
{
    if (!is_permitted(&supervisor->settings, socket, peer, error))
        return NULL;
    User *user = user_for(supervisor, peer->uid);
    if (!user) {
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        return NULL;
    }
    uint64_t connections = user->arrivals;
    LIST_EACH (Child, child, &supervisor->children, link)
        connections += child->user == user && !child->has_handed_over ? child->connections : 0;
    return has_room(connections, supervisor->settings.user_connections, "connections",
                    "--user-connections", error)
               ? user
               : NULL;
}

bool admission_allows_isolated(const Supervisor *supervisor, const User *user, Error *error)
{
    uint64_t workers = 0;
    LIST_EACH (Child, child, &supervisor->children, link)
        workers += child->user == user && child->identity.isolated && !child->is_retiring &&
                   !child->is_reserved;
    return has_room(workers, supervisor->settings.user_workers, "isolated workers",
                    "--user-workers", error);
}
