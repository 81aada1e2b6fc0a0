#include "daemon/connections/stall.h"

#include "proto/checked.h"

#define RETRY_NS (100 * NS_PER_MS)

static List stalls = {&stalls, &stalls};
static uv_timer_t timer;

static void check(uv_timer_t *handle);

static void check_in(uint64_t nanoseconds)
{
    uint64_t milliseconds = nanoseconds / NS_PER_MS + 1;
    if (!uv_is_active((uv_handle_t *)&timer) || milliseconds < uv_timer_get_due_in(&timer))
        uv_timer_start(&timer, check, milliseconds, 0);
}

static void check(uv_timer_t *handle)
{
    const Settings *settings = &((const Runtime *)handle->data)->settings;
    uint64_t now = uv_hrtime(), overdue_bytes = 0;
    LIST_EACH (Stall, stall, &stalls, link) {
        if (now - stall->since_ns < settings->message_timeout_ns) {
            check_in(settings->message_timeout_ns - (now - stall->since_ns));
            break;
        }
        overdue_bytes += stall->bytes;
    }
    LIST_EACH (Stall, stall, &stalls, link) {
        if (overdue_bytes <= settings->stalled_bytes)
            break;
        overdue_bytes -= stall->bytes;
        if (stall->drop(stall))
            stall_end(stall);
        else
            check_in(RETRY_NS);
    }
}

void stall_init(Stall *stall, bool (*drop)(Stall *))
{
    *stall = (Stall){.drop = drop};
    list_init(&stall->link);
}

void stall_note(Stall *stall, Runtime *runtime, uint64_t message, uint64_t bytes)
{
    if (!timer.data) {
        uv_timer_init(runtime->loop, &timer);
        timer.data = runtime;
    }
    bool is_new = list_is_empty(&stall->link) || stall->message != message;
    if (is_new) {
        stall->message = message;
        stall->since_ns = runtime->now_ns;
        list_append(&stalls, &stall->link);
    }
    if (is_new || bytes > stall->bytes) {
        uint64_t timeout_ns = runtime->settings.message_timeout_ns;
        check_in(timeout_ns - min_u64(runtime->now_ns - stall->since_ns, timeout_ns));
    }
    stall->bytes = bytes;
}

void stall_end(Stall *stall)
{
    if (list_is_empty(&stall->link))
        return;
    list_remove(&stall->link);
    if (list_is_empty(&stalls))
        uv_timer_stop(&timer);
}
