/* A file that appears, or replaces the old one, only once it is whole. A pipe, a device and "-",
 * which is stdout, are written directly. Every failure is printed. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "client/cli/base/cli.h"

typedef struct OutputFile {
    const char *name;
    FILE *stream;
    char path[PATH_MAX];      /* with links followed */
    char temporary[PATH_MAX]; /* or "" */
    struct OutputFile *next;
} OutputFile;

/* Even after a failure, the file must be closed. It must not move until then. */
ExitCode output_file_open(OutputFile *file, const char *name);
/* Reports errno as the reason that writing failed. */
ExitCode output_file_fail(const OutputFile *file);
/* Ends the writing, and output_file_commit() then puts the file in place. They are two steps so
 * that a run with several outputs replaces none until all are written. */
ExitCode output_file_finish(OutputFile *file);
ExitCode output_file_commit(OutputFile *file);
/* Discards what was not committed. Accepts a zeroed file. */
void output_file_close(OutputFile *file);
