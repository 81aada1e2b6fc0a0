# A folder includes only from itself and from those above it in this list:
#   base      exit codes, options, errors, the terminal, JSON, and opening files
#   formats   file formats and numbers as text, all in memory and with no connection
#   arrays    from a word of the command line to a buffer, and from a buffer to its target
#   launch    building a kernel and matching its parameters to the command line
#   doctor    the checks of `clmux doctor`
#   commands  one file for each command or group of commands

add_library(clmux_json STATIC base/json.c)
target_link_libraries(clmux_json PUBLIC clmux_proto)
target_include_directories(clmux_json PUBLIC ../c/include)

add_library(clmux_formats STATIC
  formats/array_file.c
  formats/array_print.c
  formats/file_kind.c
  formats/literal.c
  formats/npz.c
  formats/table.c
  formats/table_layout.c
  formats/table_number.c
  formats/table_rows.c
)
target_link_libraries(clmux_formats PUBLIC clmux_proto PkgConfig::ZLIB)

# libclmux's objects are linked in, so that it runs under any prefix with no library path.
add_executable(clmux_cli
  arrays/array.c
  arrays/array_word.c
  arrays/result.c
  arrays/slice.c
  base/cli.c
  base/input_file.c
  base/output_file.c
  base/progress.c
  base/terminal.c
  commands/activity.c
  commands/clients.c
  commands/demo.c
  commands/demo_process.c
  commands/devices.c
  commands/doctor.c
  commands/exec.c
  commands/metrics.c
  commands/names.c
  commands/op.c
  commands/run.c
  commands/status.c
  commands/timeline.c
  commands/top.c
  commands/trace.c
  commands/upgrade.c
  doctor/doctor_daemon.c
  doctor/doctor_host.c
  doctor/doctor_report.c
  doctor/doctor_setup.c
  launch/launch_bind.c
  launch/launch_load.c
  launch/source_file.c
  main.c
)
set_target_properties(clmux_cli PROPERTIES OUTPUT_NAME clmux)
target_link_libraries(clmux_cli PRIVATE clmux_json clmux_formats clmux_objects clmux_transport m)
install(TARGETS clmux_cli)

# `clmux exec` finds the driver from its own place, because the prefix may be chosen later.
file(RELATIVE_PATH driver_folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/clmux")
set_source_files_properties(commands/exec.c PROPERTIES
  COMPILE_DEFINITIONS "DRIVER_FOLDER=\"${driver_folder}\"")
