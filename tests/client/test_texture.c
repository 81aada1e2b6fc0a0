/* Textures: their routes, sampling, and kernels' arguments. */
#include "tests/client/support.h"

static const clmux_texture_spec square = {CLMUX_F32, 2, {2, 2}, 1, {.filter = CLMUX_FILTER_LINEAR}};
static const float corners[] = {0, 10, 20, 30};

static clmux_texture *new_texture(const clmux_texture_spec *spec, const void *data)
{
    clmux_texture *texture;
    OK(clmux_texture_create(gpu, spec, data, &texture));
    return texture;
}

/* Writes a box that touches no edge, and compares all of the texture with a model. */
static void check_inner_box(uint64_t depth, uint64_t height, uint64_t width)
{
    enum {
        TEXEL = 16
    };
    clmux_texture_spec spec = {CLMUX_F32, 3, {depth + 2, height + 2, width + 2}, 4, {0}};
    clmux_box box = {{1, 1, 1}, {depth, height, width}};
    size_t row = width * TEXEL, inner = depth * height * row;
    size_t whole = spec.shape[0] * spec.shape[1] * spec.shape[2] * TEXEL;
    unsigned char *model = random_bytes(whole, 1), *part = random_bytes(inner, 2);
    unsigned char *found = random_bytes(whole, 3);

    clmux_texture *texture = new_texture(&spec, model);
    OK(clmux_texture_write(gpu, texture, &box, part));
    for (uint64_t z = 0; z < depth; z++)
        for (uint64_t y = 0; y < height; y++)
            memcpy(model + (((z + 1) * spec.shape[1] + y + 1) * spec.shape[2] + 1) * TEXEL,
                   part + (z * height + y) * row, row);
    OK(clmux_texture_read(gpu, texture, NULL, found));
    assert_int_equal(memcmp(found, model, whole), 0);
    OK(clmux_texture_read(gpu, texture, &box, found));
    assert_int_equal(memcmp(found, part, inner), 0);
    clmux_texture_free(texture);
    free(model), free(part), free(found);
}

TEST(arrays_of_any_size_arrive)
{
    for (uint64_t flags = 0; flags <= CLMUX_NO_STAGING; flags += CLMUX_NO_STAGING) {
        reconnect(&usual_daemon, flags);
        check_inner_box(2, 3, 5);
        check_inner_box(41, 70, 90);  /* a piece is several planes */
        check_inner_box(2, 301, 600); /* a piece is a part of one */
        assert_int_equal(client_figure(gpu, "live_bytes"), 0);
    }
}

TEST(buffers_and_shared_memory_are_routes_too)
{
    clmux_texture *texture = new_texture(&square, NULL);
    clmux_buffer *column = new_buffer(CLMUX_F32, 2, NULL);
    clmux_box left = {{0, 0}, {2, 1}}, right = {{0, 1}, {2, 1}};
    clmux_shm *shm;
    float found[4];
    OK(clmux_shm_create(gpu, 4 * sizeof(float), &shm));
    OK(clmux_texture_write_buffer(gpu, texture, NULL, new_buffer(CLMUX_F32, 4, corners)));
    OK(clmux_texture_read_buffer(gpu, texture, &right, column));
    OK(clmux_texture_read_shm(gpu, texture, &left, shm, 8));
    OK(clmux_texture_write_buffer(gpu, texture, &left, column));
    OK(clmux_texture_write_shm(gpu, texture, &right, shm, 8));
    OK(clmux_texture_read(gpu, texture, NULL, found));
    assert_memory_equal(found, ((float[]){10, 0, 30, 20}), sizeof found);
    FAILS(clmux_texture_read_shm(gpu, texture, NULL, shm, 1), CLMUX_OUT_OF_RANGE, "shm_offset");
}

TEST(sampling_takes_the_textures_modes_or_others)
{
    clmux_texture *texture = new_texture(&square, corners);
    clmux_buffer *points, *out;
    float found[2];
    OK(clmux_buffer_create(gpu, CLMUX_F32, 2, square.shape, (float[]){2.25F, 0.5F, 1, 1}, &points));
    OK(clmux_texture_sample(gpu, texture, NULL, points, &out));
    assert_int_equal(clmux_buffer_count(out), 2);
    OK(clmux_buffer_read(gpu, out, 0, 2, found));
    assert_memory_equal(found, ((float[]){10, 15}), sizeof found);
    clmux_sampler wrap = {.address = CLMUX_ADDRESS_WRAP};
    OK(clmux_texture_sample_into(gpu, texture, &wrap, points, out));
    OK(clmux_buffer_read(gpu, out, 0, 2, found));
    assert_memory_equal(found, ((float[]){0, 30}), sizeof found);
}

TEST(textures_and_samplers_reach_a_kernel)
{
    const char *source = "kernel void middle(read_only image2d_t t, sampler_t s, global float *x)"
                         "{ *x = read_imagef(t, s, (float2)(1, 1)).x; }";
    clmux_texture *texture = new_texture(&square, corners);
    clmux_buffer *out = new_buffer(CLMUX_F32, 1, NULL);
    clmux_arg args[] = {clmux_arg_texture(texture),
                        clmux_arg_sampler(&clmux_texture_get_spec(texture)->sampler),
                        clmux_arg_buffer(out)};
    clmux_program *program;
    float found;
    OK(clmux_program_build(gpu, source, NULL, &program));
    OK(clmux_dispatch(gpu, program, "middle", &(clmux_range){.rank = 1, .global = {1}}, args, 3));
    clmux_texture_free(texture);
    OK(clmux_buffer_read(gpu, out, 0, 1, &found));
    assert_float_equal(found, 15, 0);
}

TEST(bad_calls_are_refused)
{
    clmux_texture *texture = new_texture(&square, corners), *refused = texture;
    const struct {
        clmux_texture_spec spec;
        clmux_status status;
        const char *words;
    } cases[] = {
        {{CLMUX_F32, 4, {1, 1, 1}, 1, {0}}, CLMUX_INVALID_ARGUMENT, "spec.rank"},
        {{CLMUX_I32, 1, {1}, 1, {0}}, CLMUX_INVALID_ARGUMENT, "u8, f16 or f32"},
        {{CLMUX_F32, 1, {1}, 3, {0}}, CLMUX_INVALID_ARGUMENT, "1, 2 or 4"},
        {{CLMUX_F32, 1, {1}, 1, {.address = (clmux_address)4}}, CLMUX_INVALID_ARGUMENT, "address"},
        {{CLMUX_F32, 2, {UINT64_MAX, 2}, 1, {0}}, CLMUX_TOO_LARGE, "largest 2-D texture"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FAILS(clmux_texture_create(gpu, &cases[i].spec, corners, &refused), cases[i].status,
              cases[i].words);
        assert_null(refused);
    }
    FAILS(clmux_texture_write(gpu, texture, &(clmux_box){{0, 1}, {1, 2}}, corners),
          CLMUX_OUT_OF_RANGE, "axis 1");
    FAILS(clmux_texture_read(gpu, texture, NULL, NULL), CLMUX_INVALID_ARGUMENT, "data");
    clmux_buffer *flat = new_buffer(CLMUX_F32, 3, NULL), *out;
    FAILS(clmux_texture_sample(gpu, texture, NULL, flat, &out), CLMUX_INVALID_ARGUMENT, "extent");
    FAILS(clmux_texture_write(gpu, (clmux_texture *)flat, NULL, corners), CLMUX_TYPE_MISMATCH,
          "must be a texture");
    halt_queue();
    FAILS(clmux_texture_create(gpu, &square, NULL, &refused), CLMUX_UNKNOWN_METHOD, "");
    assert_int_equal(client_figure(gpu, "objects"), 2);
}

int run_texture_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(arrays_of_any_size_arrive),
        CONNECTED(buffers_and_shared_memory_are_routes_too),
        CONNECTED(sampling_takes_the_textures_modes_or_others),
        CONNECTED(textures_and_samplers_reach_a_kernel),
        CONNECTED(bad_calls_are_refused),
    };
    return cmocka_run_group_tests_name("texture", tests, NULL, NULL);
}
