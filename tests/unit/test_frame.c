#include "proto/frame.h"

#include <stdlib.h>

#include "tests/unit/support.h"

static const FrameLimits roomy = {.bytes = 1000, .values = 1000, .depth = WIRE_DEPTH_MAX};

/* From a block of exactly the available size, so that ASan sees a read past it. */
static FrameStatus scan_copy(Frame *frame, const FrameLimits *limits, Text bytes)
{
    char *copy = malloc(max_u64(bytes.length, 1));
    memcpy(copy, bytes.chars, bytes.length);
    FrameStatus status = frame_scan(frame, limits, copy, bytes.length);
    free(copy);
    return status;
}

static FrameStatus scan(FrameLimits limits, Text bytes)
{
    return scan_copy(&(Frame){0}, &limits, bytes);
}

TEST(every_format_at_every_pair_of_split_points)
{
    Text message = TEXT("\xdc\0\x23"
                        "\x05\xff\xc0\xc2\xc3\x80\x90\xa0\xa1x\x81\x01\x91\x02"
                        "\xc4\1x\xc5\0\1x\xc6\0\0\0\1x"
                        "\xc7\1tx\xc8\0\1tx\xc9\0\0\0\1tx"
                        "\xcaxxxx\xcbxxxxxxxx"
                        "\xccx\xcdxx\xcexxxx\xcfxxxxxxxx\xd0x\xd1xx\xd2xxxx\xd3xxxxxxxx"
                        "\xd4tx\xd5txx\xd6txxxx\xd7txxxxxxxx\xd8txxxxxxxxxxxxxxxx"
                        "\x93\xd9\1x\xda\0\1x\xdb\0\0\0\1x"
                        "\xdd\0\0\0\1\x90\xde\0\1\1\2\xdf\0\0\0\1\1\xa2xx"
                        "\xc1");
    size_t length = message.length - 1;
    for (size_t first = 0; first < length; first++) {
        for (size_t second = first; second < length; second++) {
            Frame frame = {0};
            assert_int_equal(scan_copy(&frame, &roomy, (Text){message.chars, first}),
                             FRAME_INCOMPLETE);
            assert_int_equal(scan_copy(&frame, &roomy, (Text){message.chars, second}),
                             FRAME_INCOMPLETE);
            assert_int_equal(scan_copy(&frame, &roomy, message), FRAME_COMPLETE);
            assert_int_equal(frame.length, length);
        }
    }
}

TEST(limits_are_exact_and_apply_at_the_header)
{
    FrameLimits tight = {.bytes = 10, .values = 4, .depth = 2};
    assert_int_equal(scan(tight, TEXT("\xc4\x08")), FRAME_INCOMPLETE);
    assert_int_equal(scan(tight, TEXT("\xc4\x09")), FRAME_TOO_LONG);
    assert_int_equal(scan(tight, TEXT("\xc9\xff\xff\xff\xff")), FRAME_TOO_LONG);
    assert_int_equal(scan(tight, TEXT("\x82")), FRAME_INCOMPLETE);
    assert_int_equal(scan(tight, TEXT("\x95")), FRAME_TOO_MANY_VALUES);
    assert_int_equal(scan(tight, TEXT("\x91\x82")), FRAME_TOO_MANY_VALUES);
    assert_int_equal(scan(tight, TEXT("\x91\x91\x01")), FRAME_COMPLETE);
    assert_int_equal(scan(tight, TEXT("\x91\x91\x90")), FRAME_TOO_DEEP);
    assert_int_equal(scan(tight, TEXT("\x92\x01\xc1")), FRAME_INVALID);
}

TEST(a_map_count_does_not_wrap_when_doubled)
{
    FrameLimits none = {UINT64_MAX, UINT64_MAX, WIRE_DEPTH_MAX};
    assert_int_equal(scan(none, TEXT("\xdf\x80\0\0\0")), FRAME_TOO_MANY_VALUES);
}

TEST(the_deepest_message_accepted_can_be_decoded)
{
    char nested[WIRE_DEPTH_MAX + 1];
    memset(nested, 0x91, sizeof nested);
    Text text = {nested, sizeof nested};
    assert_int_equal(scan(roomy, text), FRAME_TOO_DEEP);
    nested[WIRE_DEPTH_MAX] = 1;
    assert_int_equal(scan(roomy, text), FRAME_COMPLETE);

    msgpack_zone *zone = msgpack_zone_new(1024);
    assert_true(value_decode(nested, sizeof nested, zone, &(Value){0}));
    msgpack_zone_free(zone);
}

TEST(random_bytes_get_the_verdict_of_msgpack_c)
{
    static const msgpack_unpack_return verdicts[] = {
        [FRAME_INCOMPLETE] = MSGPACK_UNPACK_CONTINUE,
        [FRAME_COMPLETE] = MSGPACK_UNPACK_SUCCESS,
        [FRAME_INVALID] = MSGPACK_UNPACK_PARSE_ERROR,
    };
    unsigned seen[COUNT_OF(verdicts)] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        /* Tags and small counts are far more likely than by chance. */
        static const uint8_t bases[] = {0, 0, 0, 0x80, 0x90, 0xa0, 0xc0, 0xc0};
        static const uint8_t spans[] = {1, 4, 255, 3, 5, 4, 32, 32};
        char bytes[40];
        for (size_t i = 0; i < sizeof bytes; i++) {
            size_t kind = random_next(&seed) % COUNT_OF(bases);
            bytes[i] = (char)(bases[kind] + random_next(&seed) % spans[kind]);
        }
        Text text = {bytes, 1 + random_next(&seed) % sizeof bytes};
        Frame frame = {0};
        FrameStatus status = scan_copy(&frame, &roomy, text);
        if (status >= COUNT_OF(verdicts))
            continue; /* past a limit, where msgpack-c would allocate without bound */

        msgpack_unpacked unpacked;
        msgpack_unpacked_init(&unpacked);
        size_t end = 0;
        assert_int_equal(msgpack_unpack_next(&unpacked, bytes, text.length, &end),
                         verdicts[status]);
        msgpack_unpacked_destroy(&unpacked);
        if (status == FRAME_COMPLETE)
            assert_int_equal(frame.length, end);
        seen[status]++;
    }
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        assert_true(seen[i] > 100);
}

TEST(a_msgid_is_taken_only_from_a_request_that_has_it_whole)
{
    assert_int_equal(frame_peek_msgid("\x94\0\x07", 3), 7);
    assert_int_equal(frame_peek_msgid("\x94\0\xce\xff\0\0\1", 7), 0xff000001);
    assert_int_equal(frame_peek_msgid("\x94\0\xcd\1\2", 4), 0);
    assert_int_equal(frame_peek_msgid("\x94\0\x07", 2), 0);
    assert_int_equal(frame_peek_msgid("\x94\1\x07", 3), 0);
    assert_int_equal(frame_peek_msgid("\x94\0\xa1x", 4), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_at_every_pair_of_split_points),
        cmocka_unit_test(limits_are_exact_and_apply_at_the_header),
        cmocka_unit_test(a_map_count_does_not_wrap_when_doubled),
        cmocka_unit_test(the_deepest_message_accepted_can_be_decoded),
        cmocka_unit_test(random_bytes_get_the_verdict_of_msgpack_c),
        cmocka_unit_test(a_msgid_is_taken_only_from_a_request_that_has_it_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
