#include "client/cli/base/terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "client/cli/base/cli.h"
#include "proto/checked.h"

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static struct termios saved_mode;
static volatile sig_atomic_t has_keyboard, has_screen, is_stale;

bool terminal_is_ours(int fd)
{
    const char *type = getenv("TERM");
    if (!isatty(fd) || (type && strcmp(type, "dumb") == 0))
        return false;
    pid_t foreground = tcgetpgrp(fd);
    return foreground <= 0 || foreground == getpgrp();
}

TerminalSize terminal_size(int fd)
{
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    return (TerminalSize){size.ws_row ? size.ws_row : 24, size.ws_col ? size.ws_col : 80};
}

int terminal_fit(Text line, size_t columns)
{
    size_t used = 0, width = 0;
    while (used < line.length) {
        size_t length =
            max_u64(1, text_first_character((Text){line.chars + used, line.length - used}));
        width += length < 3 ? 1 : 2; /* every wide character has three bytes or more */
        if (width >= columns)
            break;
        used += length;
    }
    return (int)used;
}

/* The next two functions also run in signal handlers. That way Ctrl-C restores the terminal even
 * while the program waits for a daemon that never answers. */
static void take_screen(void)
{
    has_keyboard = tcgetattr(STDIN_FILENO, &saved_mode) == 0;
    struct termios mode = saved_mode;
    mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    has_screen = write(STDOUT_FILENO, ENTER_SCREEN, sizeof ENTER_SCREEN - 1) > 0;
}

static void return_screen(void)
{
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &saved_mode);
    if (has_screen)
        has_screen = write(STDOUT_FILENO, LEAVE_SCREEN, sizeof LEAVE_SCREEN - 1) < 0;
    has_keyboard = false;
}

static void on_signal(int number)
{
    is_stale = true;
    if (number == SIGWINCH)
        return;
    return_screen();
    if (number == SIGTSTP) {
        raise(SIGSTOP);
        take_screen();
    } else {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void terminal_enter(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        cli_catch(fatal_signals[i], on_signal);
    cli_catch(SIGTSTP, on_signal);
    cli_catch(SIGWINCH, on_signal);
    take_screen();
}

void terminal_leave(void)
{
    fflush(stdout);
    signal(SIGTSTP, SIG_DFL);
    return_screen();
}

TerminalEvent terminal_await(double seconds)
{
    struct pollfd keyboard = {has_keyboard ? STDIN_FILENO : -1, POLLIN, 0};
    int ready = is_stale ? -1 : poll(&keyboard, 1, seconds > 0 ? (int)(seconds * 1000) : 0);
    is_stale = false;
    char key;
    if (ready > 0 && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q'))
        return TERMINAL_QUIT;
    return ready == 0 ? TERMINAL_TIME_UP : TERMINAL_REDRAW;
}
