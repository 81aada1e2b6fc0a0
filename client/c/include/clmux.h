/* libclmux: the C client of the clmux GPU daemon.
 *
 *     const char *source = "kernel void scale(global float *x, float a)"
 *                          "{ x[get_global_id(0)] *= a; }";
 *     float x[] = {1, 2, 3};
 *     clmux_range range = {.rank = 1, .global = {3}};
 *     clmux_connection *gpu;
 *     clmux_program *program;
 *     clmux_buffer *buffer;
 *
 *     if (clmux_connect(NULL, &gpu) || clmux_program_build(gpu, source, NULL, &program) ||
 *         clmux_buffer_create(gpu, CLMUX_F32, 1, range.global, x, &buffer) ||
 *         clmux_dispatch(gpu, program, "scale", &range,
 *                        (clmux_arg[]){clmux_arg_buffer(buffer), clmux_arg_float(2.5)}, 2) ||
 *         clmux_buffer_read(gpu, buffer, 0, 3, x))
 *         fprintf(stderr, "%s\n", clmux_error_message(gpu));
 *     clmux_disconnect(gpu);
 *
 * Queues. A connection is a queue of commands, and clmux_queue_create() adds further queues to it.
 * Every call that takes a connection takes one of those as well. What follows holds for each queue.
 *
 * Order. Commands take effect in the order of the calls. A call marked "Waits" returns once it and
 * everything before it has finished. A call marked "Queued" usually returns at once, and its
 * command may stay in this process until clmux_flush() or a call that waits. Either way, your
 * arrays and strings are yours again on return.
 *
 * Failure. When the daemon refuses a queued command it skips those behind it, and the next call
 * that waits returns the error instead of doing its own work. (Creating or writing a buffer
 * sometimes waits, and so may return it too.) The connection is then usable again. Buffers whose
 * creation was refused or skipped give CLMUX_NOT_FOUND, and are freed like any other.
 *
 * Threads. One thread at a time may use a queue, so give each thread its own. All queues of a
 * connection share its handles, and any thread may free a handle that no other is using.
 *
 * Fork. In a child, an inherited connection answers CLMUX_FORKED, and releasing it or its handles
 * does not affect the parent. The child can connect for itself.
 *
 * The library prints nothing but what your kernels print. It never aborts, and a signal does not
 * interrupt it. */
#ifndef CLMUX_H
#define CLMUX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CLMUX_API __attribute__((visibility("default")))
#define CLMUX_CHECKED CLMUX_API __attribute__((warn_unused_result))

typedef struct clmux_connection clmux_connection;
typedef struct clmux_connection clmux_queue;
typedef struct clmux_event clmux_event;
typedef struct clmux_buffer clmux_buffer;
typedef struct clmux_shm clmux_shm;
typedef struct clmux_texture clmux_texture;
typedef struct clmux_program clmux_program;
typedef struct clmux_value clmux_value;

/* The library's release, such as "0.1.0". */
CLMUX_API const char *clmux_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

/* Later releases may add codes: treat anything but CLMUX_OK as a failure. */
typedef enum clmux_status {
    CLMUX_OK = 0,

    /* The codes of the wire protocol. The library's own checks use them too. */
    CLMUX_BAD_MESSAGE = 1,
    CLMUX_UNKNOWN_METHOD = 2,
    CLMUX_INVALID_ARGUMENT = 3,
    CLMUX_NOT_FOUND = 4,
    CLMUX_ALREADY_EXISTS = 5,
    CLMUX_TYPE_MISMATCH = 6,
    CLMUX_OUT_OF_RANGE = 7,
    CLMUX_TOO_LARGE = 8,
    CLMUX_QUOTA_EXCEEDED = 9,
    CLMUX_OUT_OF_MEMORY = 10,
    CLMUX_BUILD_FAILED = 11,
    CLMUX_PERMISSION_DENIED = 12,
    CLMUX_UNSUPPORTED = 13,
    CLMUX_DEVICE_ERROR = 14,
    CLMUX_BUSY = 15,
    CLMUX_TIMED_OUT = 16,
    CLMUX_DISK_ERROR = 17,

    CLMUX_NO_DAEMON = 100,      /* nothing listens on the socket */
    CLMUX_DISCONNECTED = 101,   /* the daemon went away */
    CLMUX_PROTOCOL_ERROR = 102, /* the answer made no sense */
    CLMUX_FORKED = 103,         /* the connection belongs to the parent process */
    CLMUX_SYSTEM_ERROR = 104,   /* a system call failed in this process */
    CLMUX_UNKNOWN_ERROR = 105   /* the daemon sent a code that is newer than this library */
} clmux_status;

/* The constant's name in lower case, such as "not_found". */
CLMUX_API const char *clmux_status_name(clmux_status status);

/* These describe the latest failure of a call on this queue, and are valid until its next one. */

/* For people: the cause, and where possible the remedy. Never NULL, even for a NULL connection. */
CLMUX_API const char *clmux_error_message(const clmux_connection *connection);
/* The compiler's log after CLMUX_BUILD_FAILED, otherwise "". */
CLMUX_API const char *clmux_error_log(const clmux_connection *connection);
/* A map, or NULL: "method", "queue" and "cause" for a queued command; "requested", "used" and
 * "limit" for a quota. */
CLMUX_API const clmux_value *clmux_error_details(const clmux_connection *connection);
/* The OpenCL status with which the driver refused the command, such as -54, or 0 if it did not. */
CLMUX_API int32_t clmux_error_driver_status(const clmux_connection *connection);

/* ---- Connections ----------------------------------------------------------------------------- */

enum {
    CLMUX_ISOLATED = 1,   /* a private worker process, which shares no faults with other clients */
    CLMUX_UNBUFFERED = 2, /* send each queued command at once, at one system call each */
    CLMUX_NO_STAGING = 4  /* move arrays through the socket, never through shared memory */
};

/* Start from CLMUX_OPTIONS_INIT. Zero and NULL mean the default. */
typedef struct clmux_options {
    size_t size;        /* of this struct, so that it can grow */
    const char *socket; /* $CLMUX_SOCKET, $XDG_RUNTIME_DIR/clmux/socket or /run/clmux/socket */
    const char *name;   /* a label for `clmux status`; the process's name */
    const char *device; /* an index such as "1", a type such as "cpu", or part of a name */
    uint64_t flags;
    /* "low", "normal" or "high", among this user's clients. By default it is $CLMUX_PRIORITY, or
     * else low for a niced process and normal for any other. */
    const char *priority;
} clmux_options;

/* clang-format off */
#define CLMUX_OPTIONS_INIT {sizeof(clmux_options), NULL, NULL, NULL, 0, NULL}
/* clang-format on */

/* `options` may be NULL. Even a failure yields a connection, which holds the message and must be
 * given to clmux_disconnect(); it is NULL only if memory ran out. Waits. */
CLMUX_CHECKED clmux_status clmux_connect(const clmux_options *options,
                                         clmux_connection **connection);

/* Frees the connection with all its queues and handles, and drops unfinished work. No other thread
 * may be using any of them. Accepts NULL. */
CLMUX_API void clmux_disconnect(clmux_connection *connection);

/* CLMUX_OK while the connection is usable. Otherwise the error that ended it, which every call on
 * it returns from then on. Does not contact the daemon. */
CLMUX_API clmux_status clmux_connection_status(const clmux_connection *connection);

/* The daemon's greeting: "version", "features", "device" and "limits". Owned by the connection. */
CLMUX_API const clmux_value *clmux_connection_info(const clmux_connection *connection);

/* The path of the socket in use. */
CLMUX_API const char *clmux_connection_socket(const clmux_connection *connection);

/* Sends the queued commands without waiting for them. Call it before sleeping or computing on the
 * host, so that the device works meanwhile. */
CLMUX_CHECKED clmux_status clmux_flush(clmux_connection *connection);

/* Waits. */
CLMUX_CHECKED clmux_status clmux_sync(clmux_connection *connection);

/* The answers of `devices` and `status`, to be given to clmux_value_free(). Wait. */
CLMUX_CHECKED clmux_status clmux_query_devices(clmux_connection *connection, clmux_value **devices);
CLMUX_CHECKED clmux_status clmux_query_status(clmux_connection *connection, clmux_value **status);

/* Returns the worker's free blocks to the driver. `released_bytes` may be NULL. Waits. */
CLMUX_CHECKED clmux_status clmux_pool_trim(clmux_connection *connection, uint64_t *released_bytes);

/* ---- Queues and events ----------------------------------------------------------------------- */

/* A queue has its own order and its own errors, and does not wait for the connection's others. But
 * where commands of two queues conflict over a buffer, they take effect in the order of the calls.
 * Waits for the daemon, though not for earlier commands. */
CLMUX_CHECKED clmux_status clmux_queue_create(clmux_connection *connection, clmux_queue **queue);

/* The same with a priority of its own: "low", "normal" or "high", or NULL for the connection's. */
CLMUX_CHECKED clmux_status clmux_queue_create_with_priority(clmux_connection *connection,
                                                            const char *priority,
                                                            clmux_queue **queue);

/* Its commands still run, but their errors go unreported: call clmux_sync() first. The handles made
 * on it stay valid. Accepts NULL, and does nothing to the connection's first queue. Queued, unless
 * it has to wait for what its kernels print. */
CLMUX_API void clmux_queue_free(clmux_queue *queue);

/* An event that completes when the queue's earlier commands have. It fails if one of them is
 * refused. For the event of one command, see the calls that end in _with_event. Queued. */
CLMUX_CHECKED clmux_status clmux_event_mark(clmux_queue *queue, clmux_event **event);

/* Holds back the queue's later commands until the event has completed. If the event fails, so does
 * this command. Queued. */
CLMUX_CHECKED clmux_status clmux_queue_wait_event(clmux_queue *queue, clmux_event *event);

/* The next three take an event of any queue. They send the queued commands, but wait for none that
 * the event does not depend on, unless they report that a command of `connection` was refused. */

typedef enum clmux_event_state {
    CLMUX_EVENT_PENDING = 0,
    CLMUX_EVENT_COMPLETE = 1,
    CLMUX_EVENT_FAILED = 2 /* clmux_event_wait() gives the error */
} clmux_event_state;

/* Asks the daemon, which answers at once. */
CLMUX_CHECKED clmux_status clmux_event_query(clmux_connection *connection, clmux_event *event,
                                             clmux_event_state *state);

#define CLMUX_FOREVER (-1.0)

/* Waits until the event has completed, or gives its error, or CLMUX_TIMED_OUT after `seconds`. A
 * negative number never times out. */
CLMUX_CHECKED clmux_status clmux_event_wait(clmux_connection *connection, clmux_event *event,
                                            double seconds);

/* On one clock for all queues, which starts at no particular time. */
typedef struct clmux_times {
    uint64_t queued_ns;    /* the daemon gave the command to the driver */
    uint64_t submitted_ns; /* the driver gave it to the device */
    uint64_t started_ns;
    uint64_t ended_ns;
} clmux_times;

/* Waits for the event of a command, and gives that command's times. A mark has none. */
CLMUX_CHECKED clmux_status clmux_event_times(clmux_connection *connection, clmux_event *event,
                                             clmux_times *times);

/* Queues that were told to wait for it still do. Accepts NULL. Queued. */
CLMUX_API void clmux_event_free(clmux_event *event);

/* ---- Buffers --------------------------------------------------------------------------------- */

typedef enum clmux_dtype {
    CLMUX_U8 = 0,
    CLMUX_I8 = 1,
    CLMUX_U16 = 2,
    CLMUX_I16 = 3,
    CLMUX_U32 = 4,
    CLMUX_I32 = 5,
    CLMUX_U64 = 6,
    CLMUX_I64 = 7,
    CLMUX_F16 = 8,
    CLMUX_F32 = 9,
    CLMUX_F64 = 10,
    CLMUX_C64 = 11,
    CLMUX_C128 = 12,
    CLMUX_BOOL = 13 /* one byte, 0 or 1 */
} clmux_dtype;

#define CLMUX_RANK_MAX 8

/* 0 and NULL for a number that is no dtype. */
CLMUX_API size_t clmux_dtype_size(clmux_dtype dtype);
CLMUX_API const char *clmux_dtype_name(clmux_dtype dtype);
/* Takes "f32", "float32" and the like. */
CLMUX_API bool clmux_dtype_parse(const char *name, clmux_dtype *dtype);

/* Offsets and counts are in elements, and arrays hold elements of the buffer's dtype. A call whose
 * range passes the end of a buffer changes nothing. Large arrays travel through shared memory. */

/* A row-major buffer of `rank` extents that holds `data`, or zeros if that is NULL. Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_create(clmux_connection *connection, clmux_dtype dtype,
                                               size_t rank, const uint64_t *shape, const void *data,
                                               clmux_buffer **buffer);

enum {
    CLMUX_MAPPABLE = 1, /* it has its host copy from the start, ready for clmux_buffer_map() */
    CLMUX_IMMUTABLE = 2 /* it is read-only for good */
};

/* The same with any of the above. Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_create_with(clmux_connection *connection, clmux_dtype dtype,
                                                    size_t rank, const uint64_t *shape,
                                                    const void *data, uint64_t flags,
                                                    clmux_buffer **buffer);

/* A buffer with one `element` throughout. Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_create_filled(clmux_connection *connection,
                                                      clmux_dtype dtype, size_t rank,
                                                      const uint64_t *shape, const void *element,
                                                      clmux_buffer **buffer);

/* Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_write(clmux_connection *connection, clmux_buffer *buffer,
                                              uint64_t offset, uint64_t count, const void *data);

/* Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_read(clmux_connection *connection, clmux_buffer *buffer,
                                             uint64_t offset, uint64_t count, void *data);

/* Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_fill(clmux_connection *connection, clmux_buffer *buffer,
                                             uint64_t offset, uint64_t count, const void *element);

/* Between buffers of one dtype; the ranges may overlap. Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_copy(clmux_connection *connection, clmux_buffer *dst,
                                             uint64_t dst_offset, clmux_buffer *src,
                                             uint64_t src_offset, uint64_t count);

/* The same, and gives an event for this command. Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_copy_with_event(clmux_connection *connection,
                                                        clmux_buffer *dst, uint64_t dst_offset,
                                                        clmux_buffer *src, uint64_t src_offset,
                                                        uint64_t count, clmux_event **event);

/* Makes the buffer and all its views read-only for good. Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_freeze(clmux_connection *connection, clmux_buffer *buffer);

/* The answer of `buffer.info`, to be given to clmux_value_free(). Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_info(clmux_connection *connection, clmux_buffer *buffer,
                                             clmux_value **info);

/* Earlier commands that use the buffer still run. Accepts NULL. Queued. */
CLMUX_API void clmux_buffer_free(clmux_buffer *buffer);

/* Known without asking the daemon. All give 0 or NULL for NULL. */
CLMUX_API clmux_dtype clmux_buffer_dtype(const clmux_buffer *buffer);
CLMUX_API size_t clmux_buffer_rank(const clmux_buffer *buffer);
CLMUX_API const uint64_t *clmux_buffer_shape(const clmux_buffer *buffer);
CLMUX_API uint64_t clmux_buffer_count(const clmux_buffer *buffer);

/* ---- Mapping --------------------------------------------------------------------------------- */

typedef enum clmux_access {
    CLMUX_READ = 1,
    CLMUX_WRITE = 2, /* nothing is copied first, so elements left unwritten are unspecified */
    CLMUX_READ_WRITE = 3
} clmux_access;

/* Lends the buffer's host copy until clmux_buffer_unmap(). Meanwhile any client's command that
 * conflicts with the access gets CLMUX_BUSY. `*data` is NULL for an empty buffer. Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_map(clmux_connection *connection, clmux_buffer *buffer,
                                            clmux_access access, void **data);

/* Do not touch the memory afterwards. Waits, so that other clients can use the buffer on return.
 * The mapping ends even if this returns the error of an earlier command. */
CLMUX_CHECKED clmux_status clmux_buffer_unmap(clmux_connection *connection, clmux_buffer *buffer);

typedef enum clmux_side {
    CLMUX_TO_DEVICE = 0,
    CLMUX_TO_HOST = 1
} clmux_side;

/* Makes one side's copy current ahead of its use. Queued, and sent at once. */
CLMUX_CHECKED clmux_status clmux_buffer_prefetch(clmux_connection *connection, clmux_buffer *buffer,
                                                 clmux_side side);

/* ---- Views and scratch ----------------------------------------------------------------------- */

/* A buffer that shares the memory of `parent` from its element `offset` on, for as far as `shape`
 * reaches. Another `dtype` reinterprets the bytes. The two can be freed in any order. Queued. */
CLMUX_CHECKED clmux_status clmux_buffer_view(clmux_connection *connection, clmux_buffer *parent,
                                             uint64_t offset, clmux_dtype dtype, size_t rank,
                                             const uint64_t *shape, clmux_buffer **view);

/* The connection's working memory of this name, which stays when the buffer is freed. If it is
 * large enough it is reused with its contents, and otherwise replaced by zeros. Queued. */
CLMUX_CHECKED clmux_status clmux_scratch_get(clmux_connection *connection, const char *name,
                                             clmux_dtype dtype, size_t rank, const uint64_t *shape,
                                             clmux_buffer **buffer);

/* The answer of `buffer.list` for scratch memory, to be given to clmux_value_free(). Waits. */
CLMUX_CHECKED clmux_status clmux_scratch_list(clmux_connection *connection, clmux_value **list);

/* The memory goes once its buffers have been freed. Waits. */
CLMUX_CHECKED clmux_status clmux_scratch_unlink(clmux_connection *connection, const char *name);

/* ---- Named buffers --------------------------------------------------------------------------- */

/* The clients of one worker share these with no copy. On a buffer that was published or opened,
 * and on its views and parent, a read or write of any size is one command: it never shows half of
 * another client's write, and a write counts one version. */

enum {
    CLMUX_READONLY = 4, /* for good, and for the publisher too */
    CLMUX_PERSIST = 8,  /* the name lasts until it is unlinked, though never past its worker */
    CLMUX_DURABLE = 16  /* it is also saved to disk, and so lasts through a crash or a reboot */
};

/* Without CLMUX_PERSIST or CLMUX_DURABLE, the name lasts while anyone holds the buffer. Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_publish(clmux_connection *connection, clmux_buffer *buffer,
                                                const char *name, uint64_t flags);

/* Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_open(clmux_connection *connection, const char *name,
                                             clmux_buffer **buffer);

/* Stores a newer version of a durable name, and waits until that is safely on disk. Either `buffer`
 * or `name` may be NULL. With both, the name stands for this buffer from then on. */
CLMUX_CHECKED clmux_status clmux_buffer_save(clmux_connection *connection, clmux_buffer *buffer,
                                             const char *name);

/* The answer of `buffer.list`, to be given to clmux_value_free(). Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_list(clmux_connection *connection, clmux_value **list);

/* Removes the name, and a durable one's file. Buffers that are open stay valid. Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_unlink(clmux_connection *connection, const char *name);

/* The version that this handle saw in its latest open, read, map or wait, or 0. Every write to a
 * buffer counts one. Known without asking the daemon. */
CLMUX_API uint64_t clmux_buffer_version(const clmux_buffer *buffer);

/* Waits until the buffer's version is above `version` and that write has finished, or gives
 * CLMUX_TIMED_OUT after `seconds`. A negative number never times out. */
CLMUX_CHECKED clmux_status clmux_buffer_wait(clmux_connection *connection, clmux_buffer *buffer,
                                             uint64_t version, double seconds);

/* ---- Shared memory --------------------------------------------------------------------------- */

/* Zeroed host memory that the device reads and writes with no copy in between. Waits. */
CLMUX_CHECKED clmux_status clmux_shm_create(clmux_connection *connection, size_t bytes,
                                            clmux_shm **shm);

/* Page-aligned, and valid until the shm is freed or its connection is. */
CLMUX_API void *clmux_shm_data(const clmux_shm *shm);
CLMUX_API size_t clmux_shm_size(const clmux_shm *shm);

/* `shm_offset` is in bytes. Queued: leave the range unchanged until a later call has waited. */
CLMUX_CHECKED clmux_status clmux_buffer_write_shm(clmux_connection *connection,
                                                  clmux_buffer *buffer, uint64_t offset,
                                                  uint64_t count, clmux_shm *shm,
                                                  size_t shm_offset);

/* Waits. */
CLMUX_CHECKED clmux_status clmux_buffer_read_shm(clmux_connection *connection, clmux_buffer *buffer,
                                                 uint64_t offset, uint64_t count, clmux_shm *shm,
                                                 size_t shm_offset);

/* Unmaps at once; earlier commands that use the memory still run. Accepts NULL. Queued. */
CLMUX_API void clmux_shm_free(clmux_shm *shm);

/* ---- Textures -------------------------------------------------------------------------------- */

typedef enum clmux_address {
    CLMUX_ADDRESS_CLAMP = 0,
    CLMUX_ADDRESS_WRAP = 1,
    CLMUX_ADDRESS_MIRROR = 2,
    CLMUX_ADDRESS_BORDER = 3 /* zero outside */
} clmux_address;

typedef enum clmux_filter {
    CLMUX_FILTER_POINT = 0,
    CLMUX_FILTER_LINEAR = 1
} clmux_filter;

typedef struct clmux_sampler {
    clmux_address address;
    clmux_filter filter;
    bool normalized; /* coordinates run from 0 to 1, not in texels with their centres at +0.5 */
} clmux_sampler;

typedef struct clmux_texture_spec {
    clmux_dtype dtype;     /* CLMUX_U8, CLMUX_F16 or CLMUX_F32 */
    size_t rank;           /* 1 to 3 */
    uint64_t shape[3];     /* row-major: {width}, {height, width} or {depth, height, width} */
    size_t channels;       /* 1, 2 or 4, which lie together in arrays */
    clmux_sampler sampler; /* the default for clmux_texture_sample() */
} clmux_texture_spec;

/* A part of a texture, in texels and in the order of its shape. A NULL box means all of it. */
typedef struct clmux_box {
    uint64_t offset[3];
    uint64_t shape[3];
} clmux_box;

/* A texture that holds `data`, or zeros if that is NULL. Waits. */
CLMUX_CHECKED clmux_status clmux_texture_create(clmux_connection *connection,
                                                const clmux_texture_spec *spec, const void *data,
                                                clmux_texture **texture);

/* `data` holds just the box. Queued, though a large write waits. */
CLMUX_CHECKED clmux_status clmux_texture_write(clmux_connection *connection, clmux_texture *texture,
                                               const clmux_box *box, const void *data);

/* Waits. */
CLMUX_CHECKED clmux_status clmux_texture_read(clmux_connection *connection, clmux_texture *texture,
                                              const clmux_box *box, void *data);

/* From and into a buffer of the texture's dtype and exactly the box's count. Queued. */
CLMUX_CHECKED clmux_status clmux_texture_write_buffer(clmux_connection *connection,
                                                      clmux_texture *texture, const clmux_box *box,
                                                      clmux_buffer *buffer);
CLMUX_CHECKED clmux_status clmux_texture_read_buffer(clmux_connection *connection,
                                                     clmux_texture *texture, const clmux_box *box,
                                                     clmux_buffer *buffer);

/* As for buffers: the write is queued, and the read waits. */
CLMUX_CHECKED clmux_status clmux_texture_write_shm(clmux_connection *connection,
                                                   clmux_texture *texture, const clmux_box *box,
                                                   clmux_shm *shm, size_t shm_offset);
CLMUX_CHECKED clmux_status clmux_texture_read_shm(clmux_connection *connection,
                                                  clmux_texture *texture, const clmux_box *box,
                                                  clmux_shm *shm, size_t shm_offset);

/* Looks up the points of an f32 buffer, whose last extent is (x, y) or (x, y, z) unless the texture
 * is 1-D. Creates an f32 buffer of the points' shape, followed by the channels if there are
 * several. A NULL `sampler` means the texture's own. Waits. */
CLMUX_CHECKED clmux_status clmux_texture_sample(clmux_connection *connection,
                                                clmux_texture *texture,
                                                const clmux_sampler *sampler,
                                                clmux_buffer *coordinates, clmux_buffer **out);

/* The same into a buffer of that shape. Queued. */
CLMUX_CHECKED clmux_status clmux_texture_sample_into(clmux_connection *connection,
                                                     clmux_texture *texture,
                                                     const clmux_sampler *sampler,
                                                     clmux_buffer *coordinates, clmux_buffer *out);

/* What the texture was created with. Owned by the texture; NULL for NULL. */
CLMUX_API const clmux_texture_spec *clmux_texture_get_spec(const clmux_texture *texture);

/* Earlier commands that use the texture still run. Accepts NULL. Queued. */
CLMUX_API void clmux_texture_free(clmux_texture *texture);

/* ---- Programs -------------------------------------------------------------------------------- */

/* Compiles OpenCL C, unless the daemon has it cached. `options` may be NULL. The headers that it
 * includes are read here, from the working folder and those of -I. Waits. */
CLMUX_CHECKED clmux_status clmux_program_build(clmux_connection *connection, const char *source,
                                               const char *options, clmux_program **program);

/* A header that is in no file. */
typedef struct {
    const char *name; /* as an #include spells it */
    const char *text;
} clmux_header;

/* Only `text` is needed. */
typedef struct {
    const char *text;
    const char *options;
    const char *path; /* of its file: logs name it, and a quoted #include is looked for beside it */
    const clmux_header *headers; /* these come before any file */
    size_t header_count;
} clmux_source;

/* clmux_program_build() with more to say about the source. Waits. */
CLMUX_CHECKED clmux_status clmux_program_build_source(clmux_connection *connection,
                                                      const clmux_source *source,
                                                      clmux_program **program);

/* The program that the daemon has preloaded from NAME.cl in its --kernel-dir. Waits. */
CLMUX_CHECKED clmux_status clmux_program_open(clmux_connection *connection, const char *name,
                                              clmux_program **program);

/* "kernels", "signatures", "log" and "cached". Owned by the program. */
CLMUX_API const clmux_value *clmux_program_info(const clmux_program *program);

/* Earlier dispatches still run. Accepts NULL. Queued. */
CLMUX_API void clmux_program_free(clmux_program *program);

/* The work-items of a dispatch. Only the first `rank` entries of each array count. */
typedef struct clmux_range {
    size_t rank; /* 1 to 3 */
    uint64_t global[3];
    uint64_t local[3]; /* all 0 lets the driver choose */
    uint64_t offset[3];
} clmux_range;

typedef enum clmux_arg_kind {
    CLMUX_ARG_BUFFER = 1,
    CLMUX_ARG_INT = 2,
    CLMUX_ARG_UINT = 3,
    CLMUX_ARG_FLOAT = 4,
    CLMUX_ARG_VECTOR = 5,
    CLMUX_ARG_BYTES = 6,
    CLMUX_ARG_LOCAL = 7,
    CLMUX_ARG_TEXTURE = 8,
    CLMUX_ARG_SAMPLER = 9,
    CLMUX_ARG_STRIDED = 10,
    CLMUX_ARG_BOOL = 16,
    CLMUX_ARG_STRING = 17,
    CLMUX_ARG_STRINGS = 18,
    CLMUX_ARG_LIST = 19
} clmux_arg_kind;

/* A kernel argument, made by one of the functions below. A number is converted to the type of its
 * parameter, and refused if it does not fit. */
typedef struct clmux_arg {
    clmux_arg_kind kind;
    clmux_dtype dtype;
    size_t size;
    union {
        const void *pointer;
        int64_t i64;
        uint64_t u64;
        double f64;
    } as;
} clmux_arg;

/* For a `global` or `constant` pointer. */
static inline clmux_arg clmux_arg_buffer(clmux_buffer *buffer)
{
    clmux_arg arg = {CLMUX_ARG_BUFFER, CLMUX_U8, 0, {buffer}};
    return arg;
}

/* Some of a buffer's elements, such as a column, a transpose or a reversal. Element (i, j) of a
 * matrix is the buffer's `offset + i * strides[0] + j * strides[1]`. */
typedef struct clmux_strided {
    clmux_buffer *buffer;
    uint64_t offset;
    size_t rank;
    const uint64_t *shape;
    const int64_t *strides; /* may be negative or 0; NULL for row-major order */
} clmux_strided;

/* In place of a buffer. An operation works on the elements where they lie. A kernel gets a
 * contiguous copy, which is written back unless its parameter is `const`. */
static inline clmux_arg clmux_arg_strided(const clmux_strided *view)
{
    clmux_arg arg = {CLMUX_ARG_STRIDED, CLMUX_U8, 0, {view}};
    return arg;
}

static inline clmux_arg clmux_arg_int(int64_t number)
{
    clmux_arg arg = {CLMUX_ARG_INT, CLMUX_I64, 0, {NULL}};
    arg.as.i64 = number;
    return arg;
}

static inline clmux_arg clmux_arg_uint(uint64_t number)
{
    clmux_arg arg = {CLMUX_ARG_UINT, CLMUX_U64, 0, {NULL}};
    arg.as.u64 = number;
    return arg;
}

static inline clmux_arg clmux_arg_float(double number)
{
    clmux_arg arg = {CLMUX_ARG_FLOAT, CLMUX_F64, 0, {NULL}};
    arg.as.f64 = number;
    return arg;
}

/* For a vector such as `float4`, from an array of `count` elements of `dtype`. */
static inline clmux_arg clmux_arg_vector(clmux_dtype dtype, const void *elements, size_t count)
{
    clmux_arg arg = {CLMUX_ARG_VECTOR, dtype, count, {elements}};
    return arg;
}

/* For a struct, or any other value, laid out as on the device. */
static inline clmux_arg clmux_arg_bytes(const void *bytes, size_t size)
{
    clmux_arg arg = {CLMUX_ARG_BYTES, CLMUX_U8, size, {bytes}};
    return arg;
}

/* For a `local` pointer: this many bytes for each work-group. */
static inline clmux_arg clmux_arg_local(size_t bytes)
{
    clmux_arg arg = {CLMUX_ARG_LOCAL, CLMUX_U8, bytes, {NULL}};
    return arg;
}

/* For an `image1d_t`, `image2d_t` or `image3d_t`. */
static inline clmux_arg clmux_arg_texture(clmux_texture *texture)
{
    clmux_arg arg = {CLMUX_ARG_TEXTURE, CLMUX_U8, 0, {texture}};
    return arg;
}

/* For a `sampler_t`. There, wrap and mirror need normalized coordinates. */
static inline clmux_arg clmux_arg_sampler(const clmux_sampler *sampler)
{
    clmux_arg arg = {CLMUX_ARG_SAMPLER, CLMUX_U8, 0, {sampler}};
    return arg;
}

/* Runs a kernel. The daemon checks `args` against its signature. Queued. */
CLMUX_CHECKED clmux_status clmux_dispatch(clmux_connection *connection, clmux_program *program,
                                          const char *kernel, const clmux_range *range,
                                          const clmux_arg *args, size_t arg_count);

/* The same, and gives the kernel's time on the device. Waits. */
CLMUX_CHECKED clmux_status clmux_dispatch_timed(clmux_connection *connection,
                                                clmux_program *program, const char *kernel,
                                                const clmux_range *range, const clmux_arg *args,
                                                size_t arg_count, uint64_t *device_ns);

/* Runs a kernel as clmux_dispatch() does, and gives an event for this command. Queued. */
CLMUX_CHECKED clmux_status clmux_dispatch_with_event(clmux_connection *connection,
                                                     clmux_program *program, const char *kernel,
                                                     const clmux_range *range,
                                                     const clmux_arg *args, size_t arg_count,
                                                     clmux_event **event);

/* Takes what kernels have printed. `text` is not terminated, and `has_gaps` says that the daemon
 * had no room for all of it. It runs inside a call that has waited for the kernel, on that call's
 * thread, and must not use that call's queue. */
typedef void clmux_output_handler(const char *text, size_t length, bool has_gaps, void *context);

/* Redirects the printf of this connection's kernels, on all its queues. NULL restores the default,
 * which writes to stdout. */
CLMUX_API void clmux_set_output_handler(clmux_connection *connection, clmux_output_handler *handler,
                                        void *context);

/* ---- Built-in operations --------------------------------------------------------------------- */

/* A named parameter: a number, a clmux_arg_vector() for a list of numbers, or one of the below. */
typedef struct clmux_param {
    const char *name;
    clmux_arg value;
} clmux_param;

static inline clmux_arg clmux_arg_bool(bool flag)
{
    clmux_arg arg = {CLMUX_ARG_BOOL, CLMUX_U8, 0, {NULL}};
    arg.as.u64 = flag;
    return arg;
}

static inline clmux_arg clmux_arg_string(const char *string)
{
    clmux_arg arg = {CLMUX_ARG_STRING, CLMUX_U8, 0, {string}};
    return arg;
}

static inline clmux_arg clmux_arg_strings(const char *const *strings, size_t count)
{
    clmux_arg arg = {CLMUX_ARG_STRINGS, CLMUX_U8, count, {strings}};
    return arg;
}

/* A list that may be empty, or hold vectors, such as the axes of "tensordot". */
static inline clmux_arg clmux_arg_list(const clmux_arg *items, size_t count)
{
    clmux_arg arg = {CLMUX_ARG_LIST, CLMUX_U8, count, {items}};
    return arg;
}

/* Runs a built-in operation such as "add" or "fft", and creates a buffer for its result. Each of
 * `in` is a buffer, a strided view or a number; a complex number is a vector of one complex
 * element. Waits. */
CLMUX_CHECKED clmux_status clmux_op(clmux_connection *connection, const char *name,
                                    const clmux_arg *in, size_t in_count, const clmux_param *params,
                                    size_t param_count, clmux_buffer **out);

/* The same into a buffer of the result's dtype and shape. Queued. */
CLMUX_CHECKED clmux_status clmux_op_into(clmux_connection *connection, const char *name,
                                         const clmux_arg *in, size_t in_count,
                                         const clmux_param *params, size_t param_count,
                                         clmux_buffer *out);

/* The same, and gives an event for this command. Queued. */
CLMUX_CHECKED clmux_status clmux_op_into_with_event(clmux_connection *connection, const char *name,
                                                    const clmux_arg *in, size_t in_count,
                                                    const clmux_param *params, size_t param_count,
                                                    clmux_buffer *out, clmux_event **event);

enum {
    /* Inputs of different dtypes are promoted as in NumPy, a comparison gives CLMUX_BOOL, and an
     * `out` may have another dtype. A number adapts to the buffers unless it is of a higher kind:
     * clmux_arg_float() makes the result a float, and clmux_arg_int() does not. */
    CLMUX_PROMOTE = 32
};

/* One use of an operation, with all that the forms above leave out. */
typedef struct clmux_operation {
    const char *name;
    const clmux_arg *in;
    size_t in_count;
    const clmux_param *params;
    size_t param_count;
    uint64_t flags;
} clmux_operation;

/* Creates buffers for the first `result_count` results; "topk" has two. Waits. */
CLMUX_CHECKED clmux_status clmux_operate(clmux_connection *connection,
                                         const clmux_operation *operation, clmux_buffer **results,
                                         size_t result_count);

/* Writes the first result to `out`, which is a buffer or a strided view. Queued. */
CLMUX_CHECKED clmux_status clmux_operate_into(clmux_connection *connection,
                                              const clmux_operation *operation, clmux_arg out);

/* ---- Values ---------------------------------------------------------------------------------- */

/* Answers that may gain keys come as read-only trees, with the keys of the wire protocol. Every
 * accessor takes NULL, or a value of another type, and then gives NULL, 0 or false, so that calls
 * can be chained. */

typedef enum clmux_type {
    CLMUX_TYPE_NIL = 0,
    CLMUX_TYPE_BOOL = 1,
    CLMUX_TYPE_UINT = 2, /* an integer from 0 up */
    CLMUX_TYPE_INT = 3,  /* a negative integer */
    CLMUX_TYPE_FLOAT = 4,
    CLMUX_TYPE_STRING = 5,
    CLMUX_TYPE_BYTES = 6,
    CLMUX_TYPE_LIST = 7,
    CLMUX_TYPE_MAP = 8
} clmux_type;

CLMUX_API clmux_type clmux_value_type(const clmux_value *value);
/* The entries of a list or map, or the bytes of a string or of bytes. */
CLMUX_API size_t clmux_value_length(const clmux_value *value);
/* An entry of a list or map, and the key of a map's entry. */
CLMUX_API const clmux_value *clmux_value_at(const clmux_value *value, size_t index);
CLMUX_API const char *clmux_value_key(const clmux_value *map, size_t index);
/* The entry under a key, or under a path of keys such as "pool.live_bytes". */
CLMUX_API const clmux_value *clmux_value_get(const clmux_value *map, const char *path);

CLMUX_API bool clmux_value_bool(const clmux_value *value);
/* 0 if the integer does not fit. */
CLMUX_API uint64_t clmux_value_uint(const clmux_value *value);
CLMUX_API int64_t clmux_value_int(const clmux_value *value);
/* Takes integers too. */
CLMUX_API double clmux_value_float(const clmux_value *value);
/* The contents of a string or of bytes, followed by a NUL. Other clients choose their own names,
 * so escape strings before they reach a terminal. */
CLMUX_API const char *clmux_value_string(const clmux_value *value);

/* Frees a whole tree that a call handed over. Trees outlive their connection. Accepts NULL. */
CLMUX_API void clmux_value_free(clmux_value *value);

/* ---- Any method ------------------------------------------------------------------------------ */

/* Calls a wire method. `arguments` is one msgpack map, or NULL with a `size` of 0. When creating
 * an object, leave its id to the daemon: the lower ids are the library's. Descriptors that come
 * with the answer are closed. `result` may be NULL, or gets a tree for clmux_value_free(). Waits.
 */
CLMUX_CHECKED clmux_status clmux_call(clmux_connection *connection, const char *method,
                                      const void *arguments, size_t size, clmux_value **result);

/* The same with no answer. Queued. */
CLMUX_CHECKED clmux_status clmux_notify(clmux_connection *connection, const char *method,
                                        const void *arguments, size_t size);

/* The ids by which such calls name the library's objects. 0 for NULL. */
CLMUX_API uint32_t clmux_buffer_id(const clmux_buffer *buffer);
CLMUX_API uint32_t clmux_shm_id(const clmux_shm *shm);
CLMUX_API uint32_t clmux_texture_id(const clmux_texture *texture);
CLMUX_API uint32_t clmux_program_id(const clmux_program *program);
CLMUX_API uint32_t clmux_queue_id(const clmux_queue *queue);
CLMUX_API uint32_t clmux_event_id(const clmux_event *event);

#ifdef __cplusplus
}
#endif

#endif
