/* Client processes that work until their leader gathers them, and then rest until it sends them on.
 *
 * They are forked, so the leader must not have touched OpenCL. A member that ends before it is
 * dismissed fails the leader. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Crew Crew;

/* Zeroed memory that the leader shares with the crews that it starts afterwards. */
void *crew_share(size_t count, size_t size);

/* For the leader. The members are resting when this returns. */
Crew *crew_start(size_t count, void (*work)(Crew *crew, size_t member));
void crew_send_on(Crew *crew);
/* Returns once all are resting. */
void crew_gather(Crew *crew);
/* Of a resting crew. Fails unless every member's `work` returns. */
void crew_dismiss(Crew *crew);

/* For a member, which rests first when it is ready, and then whenever it is called. */
bool crew_is_called(const Crew *crew);
/* False once it is dismissed. */
bool crew_rest(Crew *crew, size_t member);
