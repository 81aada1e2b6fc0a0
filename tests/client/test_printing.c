/* A kernel's printf on its way to the program that launched it. */
#include <stdio.h>
#include <unistd.h>

#include "proto/text.h"
#include "tests/client/support.h"

typedef struct {
    char text[256];
} Heard;

static void hear(const char *text, size_t length, bool has_gaps, void *context)
{
    Heard *heard = context;
    assert_false(has_gaps);
    text_append(heard->text, sizeof heard->text, "%.*s", (int)length, text);
}

static void say(clmux_queue *queue, int number)
{
    clmux_program *program;
    OK(clmux_program_build(gpu, "kernel void say(int n) { printf(\"n=%d\\n\", n); }", NULL,
                           &program));
    OK(clmux_dispatch(queue, program, "say", &(clmux_range){.rank = 1, .global = {1}},
                      (clmux_arg[]){clmux_arg_int(number)}, 1));
    clmux_program_free(program);
}

TEST(printed_text_takes_its_place_on_stdout)
{
    FILE *file = tmpfile();
    int saved = dup(STDOUT_FILENO);
    say(gpu, 1);
    fflush(stdout);
    dup2(fileno(file), STDOUT_FILENO);
    printf("before ");
    clmux_status status = clmux_sync(gpu);
    printf("after");
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    OK(status);

    char text[64] = "";
    assert_true(pread(fileno(file), text, sizeof text - 1, 0) > 0);
    fclose(file);
    assert_string_equal(text, "before n=1\nafter");
}

TEST(every_way_of_waiting_passes_printed_text_on)
{
    Heard heard = {""};
    clmux_set_output_handler(gpu, hear, &heard);
    unsigned char *array = random_bytes(MIB(1), 1);
    clmux_buffer *large = new_buffer(CLMUX_U8, MIB(1), array);
    say(gpu, 1);
    OK(clmux_buffer_read(gpu, large, 0, MIB(1), array));
    assert_string_equal(heard.text, "n=1\n");
    free(array);

    say(gpu, 2);
    halt_queue();
    FAILS(clmux_sync(gpu), CLMUX_UNKNOWN_METHOD, "no.such.method");
    assert_string_equal(heard.text, "n=1\nn=2\n");

    clmux_queue *queue;
    clmux_event *event;
    OK(clmux_queue_create(gpu, &queue));
    say(queue, 3);
    OK(clmux_event_mark(queue, &event));
    OK(clmux_event_wait(gpu, event, CLMUX_FOREVER));
    assert_string_equal(heard.text, "n=1\nn=2\nn=3\n");

    say(queue, 4);
    clmux_queue_free(queue);
    assert_string_equal(heard.text, "n=1\nn=2\nn=3\nn=4\n");
}

int run_printing_tests(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(printed_text_takes_its_place_on_stdout),
        CONNECTED(every_way_of_waiting_passes_printed_text_on),
    };
    return cmocka_run_group_tests_name("printing", tests, NULL, NULL);
}
