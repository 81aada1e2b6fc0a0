#include "tests/icd/support.h"

#include <unistd.h>

#define PATIENCE_MS 60000

_Thread_local cl_int error;
cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_program program;

const char usual_source[] =
    "kernel void advance(global uint *x, uint step, uint rounds) {\n"
    "    uint value = x[get_global_id(0)];\n"
    "    for (uint i = 0; i < rounds; i++) value = 3 * value + step;\n"
    "    x[get_global_id(0)] = value;\n"
    "}\n"
    "typedef struct { char small; long large; } Pair;\n"
    "kernel __attribute__((reqd_work_group_size(2, 1, 1)))\n"
    "void gather(global long *restrict out, constant int *table, global const volatile int *none,\n"
    "            local long *shared, char c, float3 v, Pair pair) {\n"
    "    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);\n"
    "    shared[get_local_id(0)] = x + 10 * y + 100 * z;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    size_t at = x - get_global_offset(0) + 2 * (y - get_global_offset(1));\n"
    "    out[at] = shared[1 - get_local_id(0)] + table[1] + c + (long)v.z + pair.small +\n"
    "              pair.large + (none ? 1 : 0);\n"
    "}\n";

void *made(void *object, const char *file, int line)
{
    _assert_int_equal((uintmax_t)error, CL_SUCCESS, file, line);
    _assert_true(object != NULL, "the object", file, line);
    return object;
}

cl_program build(cl_context owner, const char *source)
{
    cl_program built = MADE(clCreateProgramWithSource(owner, 1, &source, NULL, &error));
    OK(clBuildProgram(built, 0, NULL, NULL, NULL, NULL));
    return built;
}

void fixtures_create(void)
{
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &error));
    queue = new_queue(0);
    program = build(context, usual_source);
}

void fixtures_release(void)
{
    OK(clReleaseProgram(program));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

cl_command_queue new_queue(cl_command_queue_properties properties)
{
    return MADE(clCreateCommandQueue(context, device, properties, &error));
}

cl_mem new_buffer(size_t bytes)
{
    return MADE(clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &error));
}

unsigned char *random_bytes(size_t count, unsigned seed)
{
    uint64_t *words = malloc(count + sizeof *words), state = seed;
    assert_non_null(words);
    for (size_t i = 0; i <= count / sizeof *words; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        words[i] = state ^ state >> 32;
    }
    return (unsigned char *)words;
}

void expect_contents(cl_command_queue reader, cl_mem buffer, const void *expected, size_t bytes)
{
    unsigned char *found = malloc(bytes);
    OK(clEnqueueReadBuffer(reader, buffer, CL_TRUE, 0, bytes, found, NO_EVENTS));
    assert_true(found && memcmp(found, expected, bytes) == 0);
    free(found);
}

cl_int status_of(cl_event event)
{
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

void await_count(const atomic_int *counter, int count)
{
    for (int waited = 0; *counter < count && waited < PATIENCE_MS; waited++)
        usleep(1000);
    assert_int_equal(*counter, count);
}

cl_mem new_counter(cl_context owner)
{
    cl_uint zeros[COUNTER_ITEMS] = {0};
    return MADE(clCreateBuffer(owner, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &error));
}

cl_int advance(cl_command_queue on, cl_program from, cl_mem counter, cl_uint step, cl_uint rounds,
               cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    const size_t items = COUNTER_ITEMS;
    cl_kernel kernel = MADE(clCreateKernel(from, "advance", &error));
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &counter));
    OK(clSetKernelArg(kernel, 1, sizeof step, &step));
    OK(clSetKernelArg(kernel, 2, sizeof rounds, &rounds));
    cl_int status =
        clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, &items, wait_count, waits, event);
    OK(clReleaseKernel(kernel));
    return status;
}

cl_uint advanced(cl_uint value, cl_uint step, cl_uint rounds)
{
    while (rounds--)
        value = 3 * value + step;
    return value;
}

cl_uint read_counter(cl_command_queue reader, cl_mem counter)
{
    cl_uint values[COUNTER_ITEMS];
    OK(clEnqueueReadBuffer(reader, counter, CL_TRUE, 0, sizeof values, values, NO_EVENTS));
    for (size_t i = 1; i < COUNTER_ITEMS; i++)
        assert_int_equal(values[i], values[0]);
    return values[0];
}
