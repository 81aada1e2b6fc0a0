/* A manifest and the descriptors that it speaks of, on their way from one worker to another.
 *
 * The two workers may be of different releases, so this can never change. Each packet on their
 * socket is one byte, with descriptors attached:
 *
 *     D   more descriptors for the parcel, which are numbered from 1 as they arrive
 *     M   the manifest, in a memfd that is sealed against any change; this ends the parcel
 *     R   from the heir: it has made ready what an advance parcel listed */
#pragma once

#include "proto/error.h"
#include "proto/writer.h"

/* A zeroed Parcel is empty. */
typedef struct {
    Writer fds;    /* an array of int, with -1 for those that have been taken */
    Text manifest; /* empty until the parcel is complete */
} Parcel;

/* `fds` is an array of int, which stay the caller's. This never waits for the receiver. */
bool parcel_send(int socket, const Writer *manifest, const Writer *fds, Error *error);
/* Takes in what has arrived, up to the end of one parcel. */
bool parcel_receive(Parcel *parcel, int socket, Error *error);
/* The descriptor is the caller's now. -1 if there is none of this number, or it has been taken. */
int parcel_take(Parcel *parcel, uint64_t number);
void parcel_deinit(Parcel *parcel);

void parcel_say_ready(int socket);
bool parcel_hear_ready(int socket);
