/* Keeps the fuzzer's text away from the compiler, and its sizes away from the device. The linker
 * sends the daemon's calls here. Every check before them, and all that follows, is the real one. */
#include "daemon/core/commands/work.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig.h"

static const char source[] =
    "typedef struct { int a; float b; } Pair;\n"
    "kernel __attribute__((reqd_work_group_size(4, 1, 1))) void idle(void) {}\n"
    "kernel void mix(global float *x, global const float4 *y, constant uchar *z, float a) {}\n"
    "kernel void values(char a, ulong b, int3 c, Pair d, global Pair *e, local int *f) {}\n"
    "kernel void grow(global uint *x, global const uint *y, uint by, local uint *l) {}\n"
    "kernel void images(read_only image2d_t a, write_only image2d_t b, sampler_t c) {}\n"
    "kernel void lines(read_only image1d_buffer_t a, write_only image1d_buffer_t b) {}\n"
    "kernel __attribute__((reqd_work_group_size(2, 2, 1))) void tiled(global void *x) {}\n";

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming) */
#define WRAPPED(function) __typeof__(function) __real_##function, __wrap_##function
WRAPPED(program_obtain);
WRAPPED(program_obtain_input);
WRAPPED(work_kernel);
WRAPPED(work_kernel_from);
WRAPPED(device_kernel_launch);

Program *__wrap_program_obtain(Programs *programs, Text wanted, Text options)
{
    (void)wanted, (void)options;
    return __real_program_obtain(programs, text_of(source), text_of(""));
}

Program *__wrap_program_obtain_input(Programs *programs, Writer *input)
{
    writer_deinit(input);
    return __wrap_program_obtain(programs, text_of(""), text_of(""));
}

Step __wrap_work_kernel_from(Work *work, const Recipe *recipe, const char *name, Kernel **kernel)
{
    (void)name;
    return __real_work_kernel_from(work, recipe, "idle", kernel);
}

Step __wrap_work_kernel(Work *work, const char *wanted, const char *options, const char *name,
                        Kernel **kernel)
{
    (void)name;
    return __real_work_kernel(work, wanted, options, "idle", kernel);
}

/* One work-group of one kernel, since PoCL compiles again for each kernel and group size. */
bool __wrap_device_kernel_launch(DeviceKernel *kernel, Stream *stream, const Grid *grid,
                                 Fence **fence, Error *error)
{
    (void)kernel;
    EXPECT(grid->dimensions >= 1 && grid->dimensions <= 3);
    for (uint64_t i = 0; i < grid->dimensions; i++) {
        EXPECT(grid->global[i] > 0 && grid->offset[i] <= UINT64_MAX - grid->global[i]);
        EXPECT(!grid->local[0] || (grid->local[i] && grid->global[i] % grid->local[i] == 0));
    }
    Program *program = __wrap_program_obtain(&rig_engine()->programs, text_of(""), text_of(""));
    DeviceKernel *idle = program_find_kernel(program, text_of("idle"))->handle;
    object_unref(program);
    Grid group = {.dimensions = 1, .global = {4}, .local = {4}};
    return __real_device_kernel_launch(idle, stream, &group, fence, error);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming) */
