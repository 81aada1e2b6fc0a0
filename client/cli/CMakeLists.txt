add_library(clmux_json STATIC json.c)
target_link_libraries(clmux_json PUBLIC clmux_static clmux_proto)

# Linked statically, so that it runs under any prefix with no library path.
add_executable(clmux_cli
  cli.c
  command_demo.c
  command_devices.c
  command_status.c
  demo_process.c
  main.c
)
set_target_properties(clmux_cli PROPERTIES OUTPUT_NAME clmux)
target_link_libraries(clmux_cli PRIVATE clmux_json)
install(TARGETS clmux_cli)
