add_library(clmux_icd MODULE
  api/absent.c
  api/api.c
  api/buffer.c
  api/capabilities.c
  api/context.c
  api/device.c
  api/dispatch.c
  api/event.c
  api/image.c
  api/image_commands.c
  api/kernel.c
  api/launch.c
  api/memory.c
  api/platform.c
  api/program.c
  api/program_info.c
  api/queue.c
  api/rectangle.c
  api/sampler.c
  core/buffer.c
  core/callback.c
  core/command.c
  core/context.c
  core/device.c
  core/event.c
  core/executable.c
  core/image.c
  core/kernel.c
  core/link.c
  core/mapping.c
  core/memory.c
  core/object.c
  core/overtaking.c
  core/platform.c
  core/profile.c
  core/program.c
  core/queue.c
  core/shared_memory.c
  core/threads.c
  core/transfer.c
)
target_include_directories(clmux_icd SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(clmux_icd PRIVATE clmux_transport)
# The loader has functions of the same names, which must not stand in for the driver's own. And the
# driver's background threads would not survive its unloading.
target_link_options(clmux_icd PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-Bsymbolic,-z,nodelete")
if(NOT CLMUX_SANITIZE)
  target_link_options(clmux_icd PRIVATE "LINKER:--no-undefined")
endif()
set_target_properties(clmux_icd PROPERTIES
  OUTPUT_NAME clmux-opencl
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
install(TARGETS clmux_icd LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/clmux")
