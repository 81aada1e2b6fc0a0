/* usage: test_client [PATTERN]
 *
 * Runs the tests of libclmux whose names match, against the clmuxd in $CLMUX_BIN_DIR. */
#include <stdio.h>

#include "tests/client/support.h"

static void print_device(void)
{
    clmux_connection *connection;
    if (connect_to(usual_daemon.socket, 0, &connection) == CLMUX_OK)
        printf("OpenCL device: %s\n", clmux_value_string(clmux_value_get(
                                          clmux_connection_info(connection), "device.name")));
    clmux_disconnect(connection);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    scratch_create();
    daemon_start(&usual_daemon, "usual", NULL);
    print_device();
    int failures = run_connection_tests();
    failures += run_buffer_tests();
    failures += run_dispatch_tests();
    failures += run_failure_tests();
    failures += run_texture_tests();
    failures += run_transfer_tests();
    failures += run_memory_tests();
    failures += run_op_tests();
    failures += run_queue_tests();
    failures += run_printing_tests();
    failures += run_channel_tests();
    failures += run_peer_tests();
    daemon_stop(&usual_daemon);
    scratch_remove();
    return failures != 0;
}
