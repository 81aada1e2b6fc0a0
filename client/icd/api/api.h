/* What the entry points share.
 *
 * An entry point takes the lock, checks every argument, and picks the specification's error code.
 * The core is given only what has passed. Each has its real name and the prototype from CL/cl.h,
 * but the library exports none of them: the loader finds them in the table in dispatch.c. */
#pragma once

#include <string.h>

#include "client/icd/core/command.h"
#include "client/icd/core/threads.h"

void api_leave(const bool *unused);

/* Holds the lock until the enclosing block ends, and then runs the callbacks that are due. */
#define API_ENTER() __attribute__((cleanup(api_leave))) const bool entered = (driver_lock(), true)

/* Returns the error from the calling function unless the condition holds. */
#define REQUIRE(condition, error)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return (error);                                                                        \
    } while (0)

/* Ends an entry point that makes an object. On failure the half-built object is released. */
void *api_created(cl_int status, void *object, cl_int *errcode_ret);
/* The whole of clRetainX and clReleaseX. */
cl_int api_retain(void *object, ObjectKind kind, cl_int error);
cl_int api_release(void *object, ObjectKind kind, cl_int error);

/* Where the answer to a clGetXInfo goes. */
typedef struct {
    size_t size;
    void *value;
    size_t *size_ret;
} Info;

cl_int info_bytes(Info info, const void *bytes, size_t size);
cl_int info_string(Info info, const char *string);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type. */
#define INFO(info, type, value) info_bytes(info, &(type){value}, sizeof(type))

/* Checks the queue and the wait list of an enqueue call, and starts its command. Unlocks. */
cl_int api_command(Command *command, cl_command_queue queue, cl_command_type type,
                   cl_uint wait_count, const cl_event *waits, cl_event *event_out);
/* Checks that a valid memory object can be used by the command's queue. */
cl_int api_check_use(const Command *command, const Memory *memory);
/* Checks a memory object's CL_MEM_HOST_* flags against what the host is about to do. */
cl_int api_check_host_access(const Memory *memory, bool reads, bool writes);
cl_int api_check_map_flags(const Memory *memory, cl_map_flags flags);

/* Checks the flags of a new memory object that has no parent, and its host pointer. */
cl_int api_check_memory_flags(cl_mem_flags flags, const void *host_pointer);
/* Checks the flags of one that shares a parent's contents, and adds those that it inherits. */
cl_int api_inherit_memory_flags(const Memory *parent, cl_mem_flags *flags);

static inline bool is_buffer(const Memory *memory)
{
    return object_is(memory, OBJECT_MEMORY) && memory->object_type == CL_MEM_OBJECT_BUFFER;
}
