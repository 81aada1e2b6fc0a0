/* Built-in operations: how operands, parameters and results travel. */
#include "tests/client/support.h"

static void assert_floats(clmux_buffer *buffer, const float *expected, size_t count)
{
    float found[8];
    assert_int_equal(clmux_buffer_count(buffer), count);
    OK(clmux_buffer_read(gpu, buffer, 0, count, found));
    for (size_t i = 0; i < count; i++)
        assert_float_equal(found[i], expected[i], 1e-6);
}

TEST(an_operation_creates_its_result_or_fills_yours)
{
    clmux_param params[] = {{"length", clmux_arg_int(4)},
                            {"dtype", clmux_arg_string("f32")},
                            {"periodic", clmux_arg_bool(true)}};
    clmux_buffer *window;
    OK(clmux_op(gpu, "window.hann", NULL, 0, params, 3, &window));
    assert_int_equal(clmux_buffer_dtype(window), CLMUX_F32);
    assert_int_equal(clmux_buffer_rank(window), 1);
    assert_floats(window, (float[]){0, 0.5F, 1, 0.5F}, 4);

    params[2].value = clmux_arg_bool(false);
    OK(clmux_op_into(gpu, "window.hann", NULL, 0, params, 3, window));
    assert_floats(window, (float[]){0, 0.75F, 0.75F, 0}, 4);
}

TEST(a_refused_operation_leaves_no_buffer)
{
    clmux_buffer *out;
    FAILS(clmux_op(gpu, "no.such.op", NULL, 0, NULL, 0, &out), CLMUX_NOT_FOUND, "no.such.op");
    assert_null(out);
    FAILS(clmux_op(gpu, "add", (clmux_arg[]){clmux_arg_int(1), clmux_arg_buffer(NULL)}, 2, NULL, 0,
                   &out),
          CLMUX_INVALID_ARGUMENT, "in[1] of operation \"add\"");
    FAILS(clmux_op(gpu, "map", NULL, 0, &(clmux_param){"expr", clmux_arg_string(NULL)}, 1, &out),
          CLMUX_INVALID_ARGUMENT, "params[0]");
    FAILS(clmux_op_into(gpu, "add", NULL, 2, NULL, 0, NULL), CLMUX_INVALID_ARGUMENT, "in must");
    assert_int_equal(client_figure(gpu, "objects"), 0);

    OK(clmux_op_into(gpu, "window.hann", NULL, 0, NULL, 0, new_buffer(CLMUX_F32, 1, NULL)));
    FAILS(clmux_sync(gpu), CLMUX_INVALID_ARGUMENT, "length");
}

int run_op_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(an_operation_creates_its_result_or_fills_yours),
        CONNECTED(a_refused_operation_leaves_no_buffer),
    };
    return cmocka_run_group_tests_name("op", tests, NULL, NULL);
}
