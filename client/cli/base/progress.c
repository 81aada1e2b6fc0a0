#include "client/cli/base/progress.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/base/cli.h"
#include "client/cli/base/terminal.h"

#define QUIET_SECONDS 0.25
#define REDRAW_SECONDS 0.1
#define BAR_COLUMNS 20

Progress progress_begin(const char *label, uint64_t total_bytes)
{
    return (Progress){.label = label, .total_bytes = total_bytes, .started = cli_seconds()};
}

void progress_update(Progress *progress, uint64_t done_bytes)
{
    double now = cli_seconds(), elapsed = now - progress->started;
    if (done_bytes >= progress->total_bytes || elapsed < QUIET_SECONDS ||
        now - progress->drawn < REDRAW_SECONDS || !terminal_is_ours(STDERR_FILENO))
        return;
    progress->drawn = now;

    double part = (double)done_bytes / (double)progress->total_bytes;
    char bar[BAR_COLUMNS + 1] = "", line[512] = "";
    memset(bar, '#', (size_t)(part * BAR_COLUMNS));
    text_append(line, sizeof line, "[%-*s] %2d%% of %s, %s/s  %s", BAR_COLUMNS, bar,
                (int)(part * 100), text_bytes(progress->total_bytes).chars,
                text_bytes((uint64_t)((double)done_bytes / elapsed)).chars,
                cli_printable(progress->label).chars);
    fprintf(stderr, "\r%.*s\033[K",
            terminal_fit(text_of(line), terminal_size(STDERR_FILENO).columns), line);
}

void progress_end(Progress *progress)
{
    int cause = errno;
    if (progress->drawn > 0)
        fputs("\r\033[K", stderr);
    progress->drawn = 0;
    errno = cause;
}
