add_library(clmux_json STATIC json.c)
target_link_libraries(clmux_json PUBLIC clmux_static clmux_proto)

add_library(clmux_npy STATIC npy.c)
target_link_libraries(clmux_npy PUBLIC clmux_proto)

# Linked statically, so that it runs under any prefix with no library path.
add_executable(clmux_cli
  activity.c
  array.c
  array_print.c
  cli.c
  command_demo.c
  command_devices.c
  command_doctor.c
  command_metrics.c
  command_names.c
  command_op.c
  command_run.c
  command_status.c
  command_top.c
  demo_process.c
  doctor_daemon.c
  doctor_host.c
  doctor_report.c
  input_file.c
  launch_bind.c
  launch_load.c
  literal.c
  main.c
  output_file.c
  progress.c
  result.c
  source_file.c
  terminal.c
)
set_target_properties(clmux_cli PROPERTIES OUTPUT_NAME clmux)
target_link_libraries(clmux_cli PRIVATE clmux_json clmux_npy ${CMAKE_DL_LIBS})
install(TARGETS clmux_cli)
