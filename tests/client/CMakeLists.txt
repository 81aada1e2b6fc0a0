add_executable(test_client
  daemon.c
  main.c
  spy.c
  support.c
  test_buffer.c
  test_channel.c
  test_connection.c
  test_dispatch.c
  test_failure.c
  test_memory.c
  test_op.c
  test_peer.c
  test_printing.c
  test_queue.c
  test_texture.c
  test_transfer.c
)
target_include_directories(test_client PRIVATE "${PROJECT_SOURCE_DIR}/client/c/include")
target_compile_definitions(test_client PRIVATE BUILT_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
# The finished libraries hide the transport, which has tests of its own.
target_link_libraries(test_client PRIVATE clmux_objects clmux_transport PkgConfig::CMOCKA)
target_link_options(test_client PRIVATE
  "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=sendmsg,--wrap=pthread_create")

add_test(NAME client.library COMMAND test_client)
set_tests_properties(client.library PROPERTIES TIMEOUT 300 ENVIRONMENT CLMUX_RING_AFTER=0)
add_test(NAME client.library_on_rings COMMAND test_client)
set_tests_properties(client.library_on_rings PROPERTIES TIMEOUT 300 
  ENVIRONMENT "CLMUX_RING_AFTER=1;CLMUX_TEST_SPIN=20us")

# A sanitized library has symbols and link flags that an installed one does not.
if(NOT CLMUX_SANITIZE)
  add_test(NAME client.exports COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-exports"
    "${PROJECT_SOURCE_DIR}/client/c/include/clmux.h"
    $<TARGET_FILE:clmux_shared> $<TARGET_FILE:clmux_static>)
  add_test(NAME client.install COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-install"
    "${PROJECT_BINARY_DIR}/client/c")
  set_tests_properties(client.exports client.install PROPERTIES TIMEOUT 300
    ENVIRONMENT "CLMUX_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
