/* Reads and writes by every route, and the order in which they reach host memory. */
#include "tests/icd/support.h"

/* Inside a message, through one staging block, and through the pipeline or the runner. */
static const size_t sizes[] = {1, 20 * KIB, 300 * KIB + 1, 3 * MIB, 9 * MIB + 7};

TEST(usual, transfers_of_every_size_arrive_whole)
{
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        size_t bytes = sizes[i / 2];
        unsigned char *sent = random_bytes(bytes, (unsigned)i), *back = calloc(1, bytes + 1);
        cl_mem buffer = new_buffer(bytes + 3);
        OK(clEnqueueWriteBuffer(queue, buffer, i % 2, 3, bytes, sent, NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, buffer, i % 2, 3, bytes, back, NO_EVENTS));
        OK(clReleaseMemObject(buffer));
        if (i % 2 == 0)
            OK(clFinish(queue));
        assert_true(memcmp(sent, back, bytes) == 0 && back[bytes] == 0);
        free(sent);
        free(back);
    }
}

/* The contents go from one buffer to another through `relay`, with nothing but the queues' order
 * and an event to keep the write behind the read. */
static void check_relay(cl_command_queue writer, unsigned char *relay, size_t bytes)
{
    unsigned char *contents = random_bytes(bytes, 6);
    cl_mem from = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, contents, &error));
    cl_mem to = new_buffer(bytes), counter = new_counter(context);
    cl_event later;
    memset(relay, 0, bytes);
    OK(advance(queue, program, counter, 1, SLOW, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, bytes, relay, NO_EVENTS));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &later));
    OK(clEnqueueWriteBuffer(writer, to, CL_FALSE, 0, bytes, relay, writer != queue,
                            writer != queue ? &later : NULL, NULL));
    expect_contents(writer, to, contents, bytes);
    OK(clReleaseEvent(later));
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
    OK(clReleaseMemObject(counter));
    free(contents);
}

TEST(usual, a_write_sends_what_an_earlier_read_brought)
{
    size_t most = sizes[COUNT_OF(sizes) - 1];
    cl_command_queue other = new_queue(0);
    cl_mem pinned = MADE(clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, most + 1, NULL, &error));
    unsigned char *ordinary = malloc(most);
    unsigned char *mapped =
        MADE(clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_WRITE, 1, most, NO_EVENTS, &error));
    for (size_t i = 0; i < COUNT_OF(sizes); i += 2) {
        check_relay(queue, ordinary, sizes[i]);
        check_relay(other, ordinary, sizes[i]);
        check_relay(i ? queue : other, mapped, sizes[i]);
    }
    OK(clEnqueueUnmapMemObject(queue, pinned, mapped, NO_EVENTS));
    OK(clReleaseMemObject(pinned));
    OK(clReleaseCommandQueue(other));
    free(ordinary);
}

TEST(usual, many_unawaited_reads_do_not_stall_the_queue)
{
    enum {
        READS = 600,
        BYTES = 16 * 1024
    };
    unsigned char *contents = random_bytes(BYTES, 7), *landed = malloc((size_t)READS * BYTES);
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, contents, &error));
    for (size_t i = 0; i < READS; i++)
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, landed + i * BYTES, NO_EVENTS));
    OK(clFinish(queue));
    for (size_t i = 0; i < READS; i++)
        assert_true(memcmp(landed + i * BYTES, contents, BYTES) == 0);
    OK(clReleaseMemObject(buffer));
    free(contents);
    free(landed);
}

static void CL_CALLBACK count_ending(cl_mem ended, void *count)
{
    (void)ended;
    ++*(atomic_int *)count;
}

TEST(usual, a_read_lands_after_its_queue_is_released_with_no_further_call)
{
    static atomic_int endings;
    cl_uint value = 0;
    cl_command_queue own = new_queue(0);
    cl_mem counter = new_counter(context);
    OK(clSetMemObjectDestructorCallback(counter, count_ending, &endings));
    OK(advance(own, program, counter, 1, SLOW, NO_EVENTS));
    OK(clEnqueueReadBuffer(own, counter, CL_FALSE, 0, sizeof value, &value, NO_EVENTS));
    OK(clReleaseMemObject(counter));
    OK(clReleaseCommandQueue(own));
    await_count(&endings, 1);
    assert_int_equal(value, advanced(0, 1, SLOW));
}

typedef struct {
    cl_uint value, value_at_end;
    atomic_int endings;
} Lender;

static void CL_CALLBACK take_back(cl_mem ended, void *data)
{
    (void)ended;
    Lender *lender = data;
    lender->value_at_end = lender->value;
    lender->value = 0;
    lender->endings++;
}

/* Gives up a read-only map and its buffer while a transfer from or to that memory is due. */
static void transfer_and_let_go(Lender *lender, cl_mem counter, cl_event gate)
{
    const size_t bytes = sizeof lender->value;
    cl_mem lent = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, &lender->value, &error));
    OK(clSetMemObjectDestructorCallback(lent, take_back, lender));
    void *mapped =
        MADE(clEnqueueMapBuffer(queue, lent, CL_TRUE, CL_MAP_READ, 0, bytes, NO_EVENTS, &error));
    if (gate)
        OK(clEnqueueWriteBuffer(queue, counter, CL_FALSE, 0, bytes, mapped, 1, &gate, NULL));
    else
        OK(clEnqueueReadBuffer(queue, counter, CL_FALSE, 0, bytes, mapped, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(queue, lent, mapped, NO_EVENTS));
    OK(clReleaseMemObject(lent));
}

TEST(usual, mapped_memory_lasts_until_its_unmap_has_run)
{
    static Lender source = {.value = 7}, target;
    cl_mem counter = new_counter(context);
    cl_event gate = MADE(clCreateUserEvent(context, &error));
    transfer_and_let_go(&source, counter, gate);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    transfer_and_let_go(&target, counter, NULL);
    await_count(&source.endings, 1);
    await_count(&target.endings, 1);
    assert_int_equal(target.value_at_end, 7);
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(counter));
}
