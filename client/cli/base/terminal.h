/* What drawing on a terminal needs. */
#pragma once

#include "proto/text.h"

typedef struct {
    size_t rows, columns;
} TerminalSize;

/* Whether `fd` is a terminal that takes escape sequences, with this process in its foreground. */
bool terminal_is_ours(int fd);
TerminalSize terminal_size(int fd);
/* How many bytes of a line of UTF-8 can be printed without wrapping. */
int terminal_fit(Text line, size_t columns);

/* Takes over the whole screen of stdout, until terminal_leave(). */
void terminal_enter(void);
void terminal_leave(void);

typedef enum {
    TERMINAL_TIME_UP,
    TERMINAL_REDRAW,
    TERMINAL_QUIT,
} TerminalEvent;

/* Between the two: waits for a key or a signal, and sees to Ctrl-Z. */
TerminalEvent terminal_await(double seconds);
