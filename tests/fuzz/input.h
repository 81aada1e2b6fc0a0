/* An input of fuzz_exchange: a byte of flags, three lengths that the writes take in rotation (0 for
 * no limit), and then what the clients send. One of fuzz_manifest starts in the same way, but has
 * no use for the lengths. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define INPUT_HEADER_BYTES 4

enum {
    FLAG_DISCRETE = 1,
    FLAG_HASTY = 2,  /* the next write does not wait for the daemon to finish the last */
    FLAG_ABRUPT = 4, /* the clients close without reading their answers */
    /* For fuzz_manifest. */
    FLAG_ABANDON = 8,  /* the hand-over is called off after the manifest has been accepted */
    FLAG_PASS_ON = 16, /* the heir hands the clients over in its turn */
};

/* Each follows 0xc1, which starts no msgpack value. */
enum {
    ESCAPE_OTHER_CLIENT = 1,
    ESCAPE_PADDING = 2, /* 64 KiB of zeros, so that a short input can hold a large message */
    ESCAPE_HAND_OVER = 3,
};

static inline int input_escape(const uint8_t *data, size_t size, size_t at)
{
    return at + 1 < size && data[at] == 0xc1 && data[at + 1] <= ESCAPE_HAND_OVER ? data[at + 1] : 0;
}
