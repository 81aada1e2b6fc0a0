#include "daemon/supervisor/process_table.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

/* This many of the latest processes are remembered even if they have ended. */
#define RECENT_PROCESSES 128

typedef struct {
    List link;
    int32_t pid;
    Executable executable;
} Process;

/* For the first of a table's waiting processes. The thread owns `found` until it rings. */
typedef struct {
    uv_async_t bell;
    pthread_t thread;
    ProcessTable *table;
    int32_t pid;
    Executable found;
} Lookup;

void process_table_init(ProcessTable *table, uv_loop_t *loop)
{
    *table = (ProcessTable){.loop = loop};
    list_init(&table->known);
    list_init(&table->waiting);
}

static Process *find_in(const List *processes, int32_t pid)
{
    LIST_EACH (Process, process, processes, link)
        if (process->pid == pid)
            return process;
    return NULL;
}

static void *look_up(void *argument)
{
    Lookup *lookup = argument;
    lookup->found = executable_of(lookup->pid);
    uv_async_send(&lookup->bell);
    return NULL;
}

static void free_lookup(uv_handle_t *bell)
{
    free(CONTAINER_OF(bell, Lookup, bell));
}

static void start_next(ProcessTable *table);

static void on_found(uv_async_t *bell)
{
    Lookup *lookup = CONTAINER_OF(bell, Lookup, bell);
    ProcessTable *table = lookup->table;
    pthread_join(lookup->thread, NULL);
    Process *process = CONTAINER_OF(table->waiting.next, Process, link);
    /* If it has ended since it connected again, what it ran before is the best guess. */
    if (lookup->found.key)
        process->executable = lookup->found;
    list_append(&table->known, &process->link);
    uv_close((uv_handle_t *)bell, free_lookup);
    table->is_looking_up = false;
    start_next(table);
}

/* The thread takes no signals: the interrupter's are meant for the loop. */
static bool start_thread(Lookup *lookup)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool has_started = pthread_create(&lookup->thread, NULL, look_up, lookup) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return has_started;
}

/* If there is no thread to be had, the waiting processes simply stay unknown. */
static void start_next(ProcessTable *table)
{
    const Process *process = LIST_FIRST(&table->waiting, Process, link);
    if (!process || table->is_looking_up)
        return;
    Lookup *lookup = calloc(1, sizeof *lookup);
    if (lookup && uv_async_init(table->loop, &lookup->bell, on_found) == 0) {
        lookup->table = table;
        lookup->pid = process->pid;
        if ((table->is_looking_up = start_thread(lookup)))
            return;
        uv_close((uv_handle_t *)&lookup->bell, free_lookup);
    } else {
        free(lookup);
    }
    list_append_all(&table->known, &table->waiting);
}

/* The first waiting process stays, since the thread is at work on it. */
static void forget_ended(ProcessTable *table, List *processes, size_t *candidates)
{
    LIST_EACH (Process, process, processes, link) {
        if (*candidates == 0)
            return;
        --*candidates;
        if (&process->link != table->waiting.next && kill(process->pid, 0) < 0 && errno == ESRCH) {
            list_remove(&process->link);
            free(process);
            table->count--;
        }
    }
}

static void sweep(ProcessTable *table)
{
    size_t candidates = table->count > RECENT_PROCESSES ? table->count - RECENT_PROCESSES : 0;
    forget_ended(table, &table->known, &candidates);
    forget_ended(table, &table->waiting, &candidates);
    table->sweep_at = table->count + RECENT_PROCESSES;
}

void process_table_add(ProcessTable *table, int32_t pid)
{
    if (pid == 0 || process_table_is_waiting(table, pid))
        return;
    if (table->count >= table->sweep_at)
        sweep(table);
    Process *process = find_in(&table->known, pid);
    if (!process) {
        if (!(process = calloc(1, sizeof *process)))
            return;
        process->pid = pid;
        list_init(&process->link);
        table->count++;
    }
    list_append(&table->waiting, &process->link);
    start_next(table);
}

bool process_table_is_waiting(const ProcessTable *table, int32_t pid)
{
    return find_in(&table->waiting, pid);
}

const Executable *process_table_find(const ProcessTable *table, int32_t pid)
{
    const Process *process = find_in(&table->known, pid);
    if (!process)
        process = find_in(&table->waiting, pid);
    return process && process->executable.key ? &process->executable : NULL;
}
