/* What the tests of the OpenCL driver share. They use nothing but the OpenCL API. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Defines a test, which is run when its group is named on the command line. */
#define TEST(group, name)                                                                          \
    static void name##_body(void);                                                                 \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        name##_body();                                                                             \
    }                                                                                              \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        test_register(#group, (struct CMUnitTest)cmocka_unit_test(name));                          \
    }                                                                                              \
    static void name##_body(void)

void test_register(const char *group, struct CMUnitTest test);

#define OK(call) assert_int_equal(call, CL_SUCCESS)
#define FAILS(call, code) assert_int_equal(call, code)

/* For a call that returns an object, and is given `&error` as its last argument. */
extern _Thread_local cl_int error;
void *made(void *object, const char *file, int line);
#define MADE(call) made(call, __FILE__, __LINE__)
#define REFUSED(call, code)                                                                        \
    do {                                                                                           \
        assert_null(call);                                                                         \
        assert_int_equal(error, code);                                                             \
    } while (0)

/* Checks the value and the size of what a clGetXInfo gives. Its leading arguments come last. */
#define ANSWERS(type, expected, query, ...)                                                        \
    do {                                                                                           \
        type answer;                                                                               \
        size_t answer_size = 0;                                                                    \
        OK(query(__VA_ARGS__, sizeof(type), &answer, &answer_size));                               \
        assert_int_equal(answer_size, sizeof(type));                                               \
        assert_int_equal((uintptr_t)answer, (uintptr_t)(type)(expected));                          \
    } while (0)

#define ANSWERS_TEXT(expected, query, ...)                                                         \
    do {                                                                                           \
        char answer[256];                                                                          \
        size_t answer_size = 0;                                                                    \
        OK(query(__VA_ARGS__, sizeof answer, answer, &answer_size));                               \
        assert_string_equal(answer, expected);                                                     \
        assert_int_equal(answer_size, strlen(expected) + 1);                                       \
    } while (0)

/* The end of an enqueue call with no wait list and no event. */
#define NO_EVENTS 0, NULL, NULL

/* These last for the whole run. The device is the platform's first. */
extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern cl_program program;

void fixtures_create(void);
void fixtures_release(void);

/* Builds for all of the context's devices. */
cl_program build(cl_context owner, const char *source);
/* The source of `program`, with the kernels `advance` and `gather`. */
extern const char usual_source[];

cl_command_queue new_queue(cl_command_queue_properties properties);
cl_mem new_buffer(size_t bytes);
/* The same bytes for the same seed, for free(). */
unsigned char *random_bytes(size_t count, unsigned seed);
void expect_contents(cl_command_queue reader, cl_mem buffer, const void *expected, size_t bytes);
cl_int status_of(cl_event event);
/* Makes no OpenCL call while it waits. */
void await_count(const atomic_int *counter, int count);

/* A *counter* is a buffer of COUNTER_ITEMS equal numbers, which start at 0. */
#define COUNTER_ITEMS 16
cl_mem new_counter(cl_context owner);
/* Enqueues `x = 3 * x + step`, `rounds` times over. The order of such commands shows in the result,
 * and SLOW rounds take long enough for a command that does not wait to overtake them. */
#define SLOW 200000
cl_int advance(cl_command_queue on, cl_program from, cl_mem counter, cl_uint step, cl_uint rounds,
               cl_uint wait_count, const cl_event *waits, cl_event *event);
cl_uint advanced(cl_uint value, cl_uint step, cl_uint rounds);
cl_uint read_counter(cl_command_queue reader, cl_mem counter);
