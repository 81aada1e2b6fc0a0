/* Tells which program a process runs, from /proc.
 *
 * That is its executable file, whatever the arguments. For an interpreter it is the file together
 * with the script, so that one Python program does not stand for all of them.
 *
 * A process can choose what this finds, so it is fit only for what concerns the process's own user.
 */
#pragma once

#include "daemon/common/report.h"

/* A zeroed Executable is unknown. */
typedef struct {
    uint64_t key;                       /* equal for the same program */
    char label[EXECUTABLE_LABEL_BYTES]; /* escaped, and perhaps shortened */
} Executable;

/* Reading a command line touches the process's memory, and the process can make that take for ever.
 * So this must not run on the loop. */
Executable executable_of(int32_t pid);
