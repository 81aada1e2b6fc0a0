/* Child processes, none of which outlives the benchmark. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Executes a program with these standard streams, of which -1 stands for the inherited one. */
pid_t process_spawn(const char *const *argv, int input, int output, int errors);

/* Waits, and tells whether the process exited with 0. */
bool process_succeeded(pid_t pid);

/* Makes the caller adopt orphans, and holds back interrupts for process_confine() to see. */
void process_become_parent(void);

/* Runs `work` in a forked process group, of which nothing is left on return. The caller must not
 * have touched OpenCL. Gives NULL, or why the work failed. */
const char *process_confine(void (*work)(const void *), const void *argument, unsigned seconds);

/* The signal that interrupted process_confine(), or 0. */
int process_interruption(void);
