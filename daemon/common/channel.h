/* One end of the packet socket between the supervisor and a child. Sending never blocks. */
#pragma once

#include <uv.h>

#include "daemon/common/control.h"
#include "daemon/common/descriptors.h"
#include "daemon/common/list.h"

typedef struct Channel Channel;

typedef struct {
    /* To keep the descriptors, set their count to 0. May free the channel. */
    void (*on_message)(void *owner, ControlType type, ControlMessage *message, Descriptors *fds);
    /* The other end has gone, or broke the rules. Called once; should free the channel. */
    void (*on_lost)(void *owner);
} ChannelHandlers;

/* Owns `fd`, even on failure. */
Channel *channel_new(uv_loop_t *loop, int fd, const ChannelHandlers *handlers, void *owner);
void channel_free(Channel *channel);
/* For an untrusted peer: closing a file of its own FUSE mount would wait for that peer. */
void channel_refuse_descriptors(Channel *channel);

/* `body` is the type's member of ControlMessage. Descriptors stay the caller's, and must stay open
 * until the other end acknowledges them or the channel is freed. A failure shows as on_lost. */
void channel_send(Channel *channel, ControlType type, const void *body);
void channel_send_with(Channel *channel, ControlType type, const void *body, Descriptors fds);
void channel_send_token(Channel *channel, ControlType type, uint64_t token);
/* As channel_send_with(), but takes over the descriptor. */
void channel_give(Channel *channel, ControlType type, const void *body, int fd);
/* How many CONTROL_CLIENT messages have yet to leave, and so cannot have been acknowledged. */
size_t channel_unsent_clients(const Channel *channel);
/* Delivers the last words of a child that has exited, and accepts no more. */
void channel_drain(Channel *channel);

/* For a child that has no loop yet. */
bool control_send_now(int fd, ControlType type, const void *body);
bool control_receive_now(int fd, ControlType expected, ControlMessage *message);
