/* What the libFuzzer targets share. */
#pragma once

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/error.h"
#include "proto/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void expect(bool holds, const char *claim, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: expected %s\n", file, line, claim);
    /* LLVM, inside PoCL, takes the first of these, and only then gives the signal back to
     * libFuzzer, which saves the input. */
    raise(SIGABRT);
    abort();
}

/* Unlike assert(), it survives NDEBUG. */
#define EXPECT(claim) expect(claim, #claim, __FILE__, __LINE__)

/* Whatever the input, a message says something and cannot drive a terminal. */
static inline void expect_printable(Text message)
{
    EXPECT(message.length > 0);
    for (size_t i = 0; i < message.length; i++)
        EXPECT((unsigned char)message.chars[i] >= ' ' && message.chars[i] != '\x7f');
}
