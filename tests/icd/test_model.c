/* Random commands on several queues, against a model that runs them one after another.
 *
 * Each command waits for exactly what it must: the last command on each of its two operands, unless
 * its own queue's order sees to that. Some also wait for a user event that is set much later. */
#include "tests/icd/support.h"

enum {
    QUEUES = 3,
    BUFFERS = 3,
    ARRAYS = 3,
    OPERANDS = BUFFERS + ARRAYS,
    STEPS = 1500
};

#define BYTES (4 * MIB + 64 * KIB)

typedef struct {
    cl_mem buffer;        /* of one of the first BUFFERS */
    unsigned char *array; /* of one of the others */
    unsigned char *model;
    cl_event last;
    cl_command_queue last_queue;
} Operand;

typedef struct {
    uint64_t state;
    cl_command_queue queues[QUEUES];
    Operand operands[OPERANDS];
    cl_event gate;
} Trial;

static size_t below(Trial *trial, size_t bound)
{
    trial->state = trial->state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(trial->state >> 33) % bound;
}

static void open_gate(Trial *trial)
{
    if (!trial->gate)
        return;
    OK(clSetUserEventStatus(trial->gate, CL_COMPLETE));
    OK(clReleaseEvent(trial->gate));
    trial->gate = NULL;
}

static cl_uint list_waits(Trial *trial, cl_command_queue on, Operand *const pair[2],
                          cl_event *waits)
{
    cl_uint count = 0;
    for (size_t i = 0; i < 2; i++)
        if (pair[i]->last && pair[i]->last_queue != on)
            waits[count++] = pair[i]->last;
    if (below(trial, 30) == 0) {
        if (!trial->gate)
            trial->gate = MADE(clCreateUserEvent(context, &error));
        waits[count++] = trial->gate;
    }
    return count;
}

static void note_use(Operand *operand, cl_command_queue on, cl_event event)
{
    if (operand->last)
        OK(clReleaseEvent(operand->last));
    if (event)
        OK(clRetainEvent(event));
    operand->last = event;
    operand->last_queue = on;
}

static void move_something(Trial *trial)
{
    size_t first = below(trial, BUFFERS),
           second = (first + 1 + below(trial, OPERANDS - 1)) % OPERANDS;
    bool is_outward = below(trial, 2);
    Operand *from = &trial->operands[is_outward ? first : second];
    Operand *to = &trial->operands[is_outward ? second : first];
    size_t size = below(trial, 60) ? 1 + below(trial, (size_t)1 << below(trial, 19)) : BYTES - KIB;
    size_t source = below(trial, KIB), target = below(trial, KIB);

    cl_command_queue on = trial->queues[below(trial, QUEUES)];
    cl_event list[3], event;
    cl_uint count = list_waits(trial, on, (Operand *[]){from, to}, list);
    const cl_event *waits = count ? list : NULL;
    cl_bool blocks = !trial->gate && below(trial, 10) == 0;
    if (from->array)
        OK(clEnqueueWriteBuffer(on, to->buffer, blocks, target, size, from->array + source, count,
                                waits, &event));
    else if (to->array)
        OK(clEnqueueReadBuffer(on, from->buffer, blocks, source, size, to->array + target, count,
                               waits, &event));
    else
        OK(clEnqueueCopyBuffer(on, from->buffer, to->buffer, source, target, size, count, waits,
                               &event));
    memcpy(to->model + target, from->model + source, size);
    note_use(from, on, event);
    note_use(to, on, event);
    OK(clReleaseEvent(event));
}

/* Once an array's last command is complete, the host may look at it and change it. */
static void check_array(Trial *trial, Operand *operand, size_t bytes)
{
    open_gate(trial);
    if (operand->last)
        OK(clWaitForEvents(1, &operand->last));
    note_use(operand, NULL, NULL);
    assert_true(memcmp(operand->array, operand->model, bytes) == 0);
    for (size_t i = 0; i < 2 * KIB; i++)
        operand->array[i] = operand->model[i] = (unsigned char)below(trial, 256);
}

/* The devices take turns at having the queues. One array is a mapped buffer. */
static void run_trial(cl_uint device_count, const cl_device_id *devices, int steps)
{
    Trial trial = {.state = 1};
    for (size_t i = 0; i < QUEUES; i++)
        trial.queues[i] = MADE(clCreateCommandQueue(
            context, devices[i % device_count], i == 1 ? CL_QUEUE_PROFILING_ENABLE : 0, &error));
    cl_mem pinned = MADE(clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, &error));
    void *mapped = MADE(clEnqueueMapBuffer(trial.queues[0], pinned, CL_TRUE, CL_MAP_WRITE, 0, BYTES,
                                           NO_EVENTS, &error));
    for (unsigned i = 0; i < OPERANDS; i++) {
        Operand *operand = &trial.operands[i];
        operand->model = random_bytes(BYTES, i);
        if (i < BUFFERS)
            operand->buffer =
                MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, operand->model, &error));
        else
            operand->array =
                i == BUFFERS ? memcpy(mapped, operand->model, BYTES) : random_bytes(BYTES, i);
    }

    for (int step = 0; step < steps; step++) {
        move_something(&trial);
        if (below(&trial, 12) == 0)
            check_array(&trial, &trial.operands[BUFFERS + below(&trial, ARRAYS)], 300 * KIB);
    }

    for (size_t i = OPERANDS; i-- > BUFFERS;)
        check_array(&trial, &trial.operands[i], BYTES);
    for (size_t i = 0; i < QUEUES; i++)
        OK(clFinish(trial.queues[i]));
    for (size_t i = 0; i < OPERANDS; i++) {
        Operand *operand = &trial.operands[i];
        note_use(operand, NULL, NULL);
        if (i < BUFFERS) {
            expect_contents(trial.queues[0], operand->buffer, operand->model, BYTES);
            OK(clReleaseMemObject(operand->buffer));
        }
        free(i > BUFFERS ? operand->array : NULL);
        free(operand->model);
    }
    OK(clEnqueueUnmapMemObject(trial.queues[0], pinned, mapped, NO_EVENTS));
    OK(clReleaseMemObject(pinned));
    for (size_t i = 0; i < QUEUES; i++)
        OK(clReleaseCommandQueue(trial.queues[i]));
}

TEST(usual, random_commands_match_a_model)
{
    run_trial(1, &device, STEPS);
}

TEST(two_devices, random_commands_on_two_devices_match_a_model)
{
    cl_device_id devices[2];
    cl_context usual = context;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    context = MADE(clCreateContext(NULL, 2, devices, NULL, NULL, &error));
    run_trial(2, devices, STEPS / 10);
    OK(clReleaseContext(context));
    context = usual;
}
