#include "daemon/core/commands/texel.h"

#include "tests/unit/support.h"

/* The formats that few devices have, and which the integration tests therefore seldom reach. */
TEST(a_colour_becomes_the_bits_that_opencl_defines)
{
    static const float color[4] = {1, 0.5F, -1, 0.25F};
    static const struct {
        TexelFormat format;
        uint32_t expected;
    } cases[] = {
        {{ORDER_RGB, CHANNEL_UNORM_SHORT_565}, 31 << 11 | 32 << 5},
        {{ORDER_RGBX, CHANNEL_UNORM_SHORT_555}, 31 << 10 | 16 << 5},
        {{ORDER_RGB, CHANNEL_UNORM_INT_101010}, 1023 << 20 | 512 << 10},
        {{ORDER_RGBA, CHANNEL_UNORM_INT_101010_2}, 1023U << 22 | 512 << 12 | 1},
        {{ORDER_SBGRA, CHANNEL_UNORM_INT8}, 0x40ffbc00},
        {{ORDER_ABGR, CHANNEL_SNORM_INT8}, 0x7f408120},
        {{ORDER_RA, CHANNEL_HALF_FLOAT}, 0x34003c00},
        {{ORDER_RX, CHANNEL_UNORM_INT16}, 0xffff},
        {{ORDER_LUMINANCE, CHANNEL_FLOAT}, 0x3f800000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t texel[2] = {0};
        texel_encode(cases[i].format, color, (char *)texel);
        assert_int_equal(texel[0], cases[i].expected);
        assert_int_equal(texel[1], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_colour_becomes_the_bits_that_opencl_defines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
