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

TEST(operands_are_buffers_or_scalars)
{
    clmux_buffer *x = new_buffer(CLMUX_F32, 2, (float[]){1, 2}), *mapped, *turned;
    clmux_arg in[] = {clmux_arg_buffer(x), clmux_arg_float(2.5)};
    OK(clmux_op_into(gpu, "mul", in, 2, NULL, 0, x));
    assert_floats(x, (float[]){2.5F, 5}, 2);

    in[1] = clmux_arg_int(-2);
    clmux_param params[] = {{"expr", clmux_arg_string("a * b + 1")},
                            {"names", clmux_arg_strings((const char *[]){"a", "b"}, 2)}};
    OK(clmux_op(gpu, "map", in, 2, params, 2, &mapped));
    assert_floats(mapped, (float[]){-4, -9}, 2);

    float z[] = {3, 4};
    in[0] = clmux_arg_buffer(new_buffer(CLMUX_C64, 1, z));
    in[1] = clmux_arg_vector(CLMUX_C64, (float[]){0, 1}, 1);
    OK(clmux_op(gpu, "mul", in, 2, NULL, 0, &turned));
    OK(clmux_buffer_read(gpu, turned, 0, 1, z));
    assert_memory_equal(z, ((float[]){-4, 3}), sizeof z);
}

TEST(views_promotion_and_several_results)
{
    clmux_buffer *x = new_buffer(CLMUX_F32, 6, (float[]){1, 2, 3, 6, 5, 4}), *made[2];
    clmux_strided odd = {x, 5, 1, (uint64_t[]){3}, (int64_t[]){-2}}; /* 4, 6, 2 */
    clmux_arg in[] = {clmux_arg_strided(&odd),
                      clmux_arg_buffer(new_buffer(CLMUX_U8, 3, (uint8_t[]){5, 5, 5}))};
    clmux_operation less = {"less", in, 2, NULL, 0, CLMUX_PROMOTE};
    uint8_t truths[3];
    OK(clmux_operate(gpu, &less, made, 1));
    assert_int_equal(clmux_buffer_dtype(made[0]), CLMUX_BOOL);
    OK(clmux_buffer_read(gpu, made[0], 0, 3, truths));
    assert_memory_equal(truths, ((uint8_t[]){1, 0, 1}), 3);

    clmux_operation top = {"topk", in, 1, &(clmux_param){"k", clmux_arg_int(2)}, 1, 0};
    int64_t places[2];
    OK(clmux_operate(gpu, &top, made, 2));
    assert_floats(made[0], (float[]){6, 4}, 2);
    OK(clmux_buffer_read(gpu, made[1], 0, 2, places));
    assert_memory_equal(places, ((int64_t[]){1, 0}), sizeof places);

    OK(clmux_operate_into(gpu, &(clmux_operation){"copy", &in[1], 1, NULL, 0, 0}, in[0]));
    assert_floats(x, (float[]){1, 5, 3, 5, 5, 5}, 6);

    FAILS(clmux_operate(gpu, &less, made, 2), CLMUX_INVALID_ARGUMENT, "out has 2");
    assert_null(made[1]);
    FAILS(clmux_operate_into(gpu, &less, clmux_arg_int(1)), CLMUX_INVALID_ARGUMENT, "out must");
    odd.offset = 3;
    FAILS(clmux_operate(gpu, &less, made, 1), CLMUX_OUT_OF_RANGE, "outside");
    clmux_arg circle = clmux_arg_list(&circle, 1);
    FAILS(clmux_op(gpu, "sum", in, 1, &(clmux_param){"axis", circle}, 1, made),
          CLMUX_INVALID_ARGUMENT, "inside a list");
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
        CONNECTED(operands_are_buffers_or_scalars),
        CONNECTED(views_promotion_and_several_results),
        CONNECTED(a_refused_operation_leaves_no_buffer),
    };
    return cmocka_run_group_tests_name("op", tests, NULL, NULL);
}
