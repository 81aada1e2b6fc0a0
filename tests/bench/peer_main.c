#include <clmux.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/wire.h"
#include "tests/bench/job.h"
#include "tests/bench/peer.h"
#include "tests/bench/transfer.h"

static struct {
    Peer parent;
    const char *socket; /* empty for a session that calls OpenCL */
    bool is_isolated;
    Job job;
    Transfer transfer;
    Samples samples;
    HostMemory upload;
    void *upload_buffer;
    uint32_t uploads;
    unsigned compiles;
    char *stored;
    size_t stored_size;
} self = {.parent.fd = STDIN_FILENO};

static double first_result(void)
{
    double start = bench_now();
    uint64_t flags = self.is_isolated ? CLMUX_ISOLATED : 0;
    self.job =
        job_new(*self.socket ? session_clmux(self.socket, flags) : session_direct(), JOB_SMALL, 1);
    job_launch(&self.job);
    job_check(&self.job);
    return bench_now() - start;
}

static double run_jobs(Order order)
{
    size_t count = 0;
    self.job.steps = (uint32_t)order.amount;
    do {
        job_run(&self.job);
        count++;
    } while (bench_now() < order.deadline);
    return (double)count;
}

static void take_load(void)
{
    Load load;
    peer_receive(&self.parent, &load, sizeof(load));
    self.job.session->group_size = JOB_SMALL;
    self.job = job_new(self.job.session, load.count, load.steps);
    job_run(&self.job);
}

static void pipeline(void)
{
    job_time_batch(&self.job, job_pipeline_depth());
}

/* The others stop at the deadline too, so a pipeline that ends after it has had the device to
 * itself for a part of its time. It counts only if there is no other. */
static double pipeline_until(double deadline)
{
    double start = bench_now(), rate = 0, now;
    size_t launches = 0;
    do {
        pipeline();
        now = bench_now();
        launches += job_pipeline_depth();
        if (now <= deadline || rate == 0)
            rate = (double)launches / (now - start);
    } while (now < deadline);
    return rate;
}

static double run_round(Workload workload)
{
    static Contender (*const of_job[])(Job *) = {[WORKLOAD_ROUND_TRIPS] = job_round_trips,
                                                 [WORKLOAD_PIPELINE] = job_pipeline,
                                                 [WORKLOAD_SHORT_PAUSES] = job_short_pauses,
                                                 [WORKLOAD_LONG_PAUSES] = job_long_pauses};
    Contender contender;
    if (workload < COUNT_OF(of_job)) {
        contender = of_job[workload](&self.job);
    } else {
        if (!self.transfer.buffer)
            self.transfer =
                transfer_new(self.job.session, transfer_array_new(transfer_bulk_count()));
        contender =
            (workload == WORKLOAD_UPLOADS ? transfer_uploads : transfer_downloads)(&self.transfer);
    }
    self.samples.count = 0;
    contender_run_round(&contender, &self.samples);
    return (double)self.samples.count;
}

static void prepare_upload(void)
{
    Session *session = self.job.session;
    if (self.upload_buffer)
        return;
    self.upload = session->pin(session, bench_size(MIB(256), MIB(1)) / sizeof(uint32_t));
    self.upload_buffer = session->create(session, self.upload.count, 0);
}

static void upload(void)
{
    self.upload.words[self.upload.count - 1] = ++self.uploads;
    self.job.session->write(self.job.session, self.upload_buffer, self.upload);
}

static void check_upload(void)
{
    uint32_t word;
    self.job.session->read(self.job.session, self.upload_buffer, self.upload.count - 1,
                           (HostMemory){&word, 1, NULL});
    if (word != self.uploads)
        bench_fail("wrong result: upload %u left the mark of upload %u", self.uploads, word);
}

/* The constant gets past caches that look at the preprocessed source. */
static void compile(void)
{
    char source[128];
    snprintf(source, sizeof(source), "kernel void k(global float *x) { *x = sin(*x + %u); }",
             self.compiles++);
    session_clmux_compile(self.job.session, source);
}

static void repeat_until_next_order(void (*work)(void))
{
    struct pollfd orders = {.fd = self.parent.fd, .events = POLLIN};
    do
        work();
    while (poll(&orders, 1, 0) == 0);
}

static double perform(Order order)
{
    switch (order.task) {
    case TASK_FIRST_RESULT:
        return first_result();
    case TASK_JOBS:
        return run_jobs(order);
    case TASK_CHECK:
        job_check(&self.job);
        if (self.upload_buffer)
            check_upload();
        if (self.transfer.buffer)
            transfer_check_whole(&self.transfer);
        break;
    case TASK_ROUND:
        return run_round((Workload)order.amount);
    case TASK_UPLOAD:
        prepare_upload();
        break;
    case TASK_COMPILE:
    case TASK_KEEP_PIPELINING:
        break;
    case TASK_TAKE_LOAD:
        take_load();
        break;
    case TASK_PIPELINE:
        return pipeline_until(order.deadline);
    case TASK_RESERVE:
        free(self.stored);
        self.stored_size = order.amount;
        self.stored = bench_allocate(self.stored_size, 1);
        break;
    case TASK_STORE:
        peer_receive(&self.parent, self.stored, self.stored_size);
        break;
    case TASK_FETCH:
        peer_send(&self.parent, self.stored, self.stored_size);
        break;
    }
    return 0;
}

void peer_main(char **arguments)
{
    self.socket = arguments[0];
    bench.wanted_device = arguments[1];
    peer_receive(&self.parent, &bench.quick, sizeof(bench.quick));
    peer_receive(&self.parent, &bench.device, sizeof(bench.device));
    peer_receive(&self.parent, &self.is_isolated, sizeof(self.is_isolated));
    uid_t user;
    peer_receive(&self.parent, &user, sizeof(user));
    if (user && (setgid(user) != 0 || setuid(user) != 0))
        bench_fail("cannot become uid %u: %s", user, strerror(errno));

    Order order;
    while (recv(self.parent.fd, &order, sizeof(order), MSG_WAITALL) == sizeof(order)) {
        double answer = perform(order);
        peer_send(&self.parent, &answer, sizeof(answer));
        if (order.task == TASK_ROUND)
            peer_send(&self.parent, self.samples.values, self.samples.count * sizeof(double));
        if (order.task == TASK_UPLOAD || order.task == TASK_COMPILE)
            repeat_until_next_order(order.task == TASK_UPLOAD ? upload : compile);
        if (order.task == TASK_KEEP_PIPELINING)
            repeat_until_next_order(pipeline);
    }
    bench_exit(EXIT_SUCCESS);
}
