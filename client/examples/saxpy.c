/* Computes a * x + y on the daemon's device.
 *
 *     cc saxpy.c $(pkg-config --cflags --libs clmux) -o saxpy && ./saxpy */
#include <clmux.h>
#include <stdio.h>

enum {
    COUNT = 4
};

static const char source[] = "kernel void saxpy(float a, global const float *x, global float *y) {"
                             "    size_t i = get_global_id(0);"
                             "    y[i] += a * x[i];"
                             "}";

static bool saxpy(clmux_connection *gpu, float a, const float *x, float *y)
{
    clmux_range range = {.rank = 1, .global = {COUNT}};
    clmux_program *program;
    clmux_buffer *device_x, *device_y;
    if (clmux_program_build(gpu, source, NULL, &program) ||
        clmux_buffer_create(gpu, CLMUX_F32, 1, range.global, x, &device_x) ||
        clmux_buffer_create(gpu, CLMUX_F32, 1, range.global, y, &device_y))
        return false;

    /* The buffers and the dispatch are only queued. The read waits, and reports their failure. */
    clmux_arg args[] = {clmux_arg_float(a), clmux_arg_buffer(device_x), clmux_arg_buffer(device_y)};
    return !clmux_dispatch(gpu, program, "saxpy", &range, args, 3) &&
           !clmux_buffer_read(gpu, device_y, 0, COUNT, y);
}

int main(void)
{
    float x[COUNT] = {1, 2, 3, 4}, y[COUNT] = {10, 20, 30, 40};
    clmux_connection *gpu;
    bool done = !clmux_connect(NULL, &gpu) && saxpy(gpu, 2.5F, x, y);
    if (done)
        printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    else
        fprintf(stderr, "%s\n%s", clmux_error_message(gpu), clmux_error_log(gpu));
    clmux_disconnect(gpu); /* frees the program and the buffers too */
    return !done;
}
