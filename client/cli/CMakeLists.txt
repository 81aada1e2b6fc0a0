# A folder includes only from itself and from those above it in this list:
#   base      exit codes, options, errors, the terminal, JSON, and opening files
#   formats   file formats and numbers as text, all in memory and with no connection
#   arrays    from a word of the command line to a buffer, and from a buffer to its target
#   launch    building a kernel and matching its parameters to the command line
#   doctor    the checks of `clmux doctor`
#   commands  one file for each command or group of commands

add_library(clmux_json STATIC base/json.c)
target_link_libraries(clmux_json PUBLIC clmux_static clmux_proto)

add_library(clmux_npy STATIC formats/npy.c)
target_link_libraries(clmux_npy PUBLIC clmux_proto)

# Linked statically, so that it runs under any prefix with no library path.
add_executable(clmux_cli
  arrays/array.c
  arrays/result.c
  base/cli.c
  base/input_file.c
  base/output_file.c
  base/progress.c
  base/terminal.c
  commands/activity.c
  commands/demo.c
  commands/demo_process.c
  commands/devices.c
  commands/doctor.c
  commands/metrics.c
  commands/names.c
  commands/op.c
  commands/run.c
  commands/status.c
  commands/top.c
  doctor/doctor_daemon.c
  doctor/doctor_host.c
  doctor/doctor_report.c
  doctor/doctor_setup.c
  formats/array_print.c
  formats/literal.c
  launch/launch_bind.c
  launch/launch_load.c
  launch/source_file.c
  main.c
)
set_target_properties(clmux_cli PROPERTIES OUTPUT_NAME clmux)
target_link_libraries(clmux_cli PRIVATE clmux_json clmux_npy)
install(TARGETS clmux_cli)
