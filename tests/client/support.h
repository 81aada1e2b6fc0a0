/* What the tests of libclmux share: daemons, a connection for each test, and assertions. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include <clmux.h>
#include <cmocka.h>

#include "proto/checked.h"
#include "proto/wire.h"

typedef struct {
    pid_t pid;
    char folder[80]; /* serves as an XDG_RUNTIME_DIR */
    char socket[100];
} Daemon;

/* A private folder that lasts for the run. */
extern char scratch[];
extern Daemon usual_daemon;
/* Made anew for each test that is listed with CONNECTED(). */
extern clmux_connection *gpu;

void scratch_create(void);
void scratch_remove(void);
/* `client_memory` may be NULL. Ends the process if the daemon does not come up. */
void daemon_start(Daemon *daemon, const char *name, const char *client_memory);
void daemon_stop(Daemon *daemon);

clmux_status connect_to(const char *socket, uint64_t flags, clmux_connection **connection);
void reconnect(const Daemon *daemon, uint64_t flags);
int connected_setup(void **state);
int connected_teardown(void **state);

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CONNECTED(name) cmocka_unit_test_setup_teardown(name, connected_setup, connected_teardown)

void expect_at(clmux_status status, clmux_status expected, const char *words, const char *file,
               int line);
/* These look at `gpu`, whose message must contain `words`. */
#define OK(call) expect_at(call, CLMUX_OK, "", __FILE__, __LINE__)
#define FAILS(call, status, words) expect_at(call, status, words, __FILE__, __LINE__)

clmux_buffer *new_buffer(clmux_dtype dtype, uint64_t count, const void *data);
clmux_program *test_program(void);
/* Adds to the first element of an i32 buffer. */
clmux_status dispatch_add(clmux_program *program, clmux_buffer *buffer, int64_t amount);
int32_t first_i32(clmux_buffer *buffer);
/* Queues a command that the daemon will refuse with CLMUX_UNKNOWN_METHOD. */
void halt_queue(void);
/* A figure from the entry of `status` for `gpu`, as `observer` sees it. */
uint64_t client_figure(clmux_connection *observer, const char *key);
/* Seeded, and to be freed. */
unsigned char *random_bytes(size_t size, uint64_t seed);
int open_descriptors(void);

/* What each thread of run_threads() is given. */
typedef struct {
    size_t index;
    void *shared;
} ThreadTask;
/* A thread cannot use cmocka's assertions, so it returns NULL or a complaint, which fails the test.
 */
typedef const char *ThreadWork(const ThreadTask *task);
void run_threads(size_t count, ThreadWork *work, void *shared);

/* Calls that the library has made, counted by wrappers that the linker puts in. */
typedef struct {
    _Atomic uint64_t allocations, writes, threads, threads_with_signals;
    uint64_t failing_allocation; /* the one that brings `allocations` to this number fails */
} Spy;
extern Spy spy;

int run_buffer_tests(void);
int run_channel_tests(void);
int run_connection_tests(void);
int run_dispatch_tests(void);
int run_failure_tests(void);
int run_memory_tests(void);
int run_op_tests(void);
int run_peer_tests(void);
int run_printing_tests(void);
int run_queue_tests(void);
int run_texture_tests(void);
int run_transfer_tests(void);
