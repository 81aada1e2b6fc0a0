include(CMakePackageConfigHelpers)

# The OpenCL driver links this part too.
add_library(clmux_transport STATIC
  base/dtype.c
  base/failure.c
  base/header_files.c
  base/host.c
  base/output.c
  base/tree.c
  transport/channel.c
  transport/copier.c
  transport/dial.c
  transport/fault_lookup.c
  transport/inbox.c
  transport/outbox.c
  transport/staged.c
  transport/stream.c
)
target_link_libraries(clmux_transport PUBLIC clmux_proto Threads::Threads)

add_library(clmux_objects OBJECT
  connection/call.c
  connection/connection.c
  connection/handle.c
  connection/mapping.c
  connection/printing.c
  connection/rpc.c
  connection/staging.c
  queues/event.c
  queues/queue.c
  memory/buffer.c
  memory/names.c
  memory/residency.c
  memory/shm.c
  memory/span.c
  memory/texture.c
  memory/texture_transfer.c
  memory/transfer.c
  memory/view.c
  kernels/argument.c
  kernels/dispatch.c
  kernels/op.c
  kernels/program.c
)
target_link_libraries(clmux_objects PRIVATE clmux_proto)
set(objects $<TARGET_OBJECTS:clmux_objects> $<TARGET_OBJECTS:clmux_transport>)

add_library(clmux_shared SHARED ${objects})
target_link_libraries(clmux_shared PRIVATE clmux_proto Threads::Threads)
target_link_options(clmux_shared PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(clmux_shared PROPERTIES
  EXPORT_NAME clmux
  VERSION "${PROJECT_VERSION}"
  SOVERSION 0
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# An archive ignores visibility, so the static library is one prelinked object in which all that is
# hidden has become local. LTO sections would bring the hidden names back.
set(prelinked "${CMAKE_CURRENT_BINARY_DIR}/clmux.o")
add_custom_command(OUTPUT "${prelinked}"
  COMMAND "${CMAKE_LINKER}" -r -o "${prelinked}" ${objects} $<TARGET_FILE:clmux_proto>
  COMMAND "${CMAKE_OBJCOPY}" --localize-hidden --remove-section=.gnu.lto_* "${prelinked}"
  DEPENDS clmux_objects clmux_transport ${objects} clmux_proto
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(clmux_static STATIC "${prelinked}")
set(private_libraries ${MSGPACK_LDFLAGS} -lm -pthread)
target_link_libraries(clmux_static PRIVATE ${private_libraries})
set_target_properties(clmux_static PROPERTIES LINKER_LANGUAGE C)

foreach(library clmux_shared clmux_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME clmux)
  target_include_directories(${library} INTERFACE
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
endforeach()

install(TARGETS clmux_shared clmux_static EXPORT clmux
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES include/clmux.h TYPE INCLUDE)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/clmux")
install(EXPORT clmux NAMESPACE clmux:: FILE clmux-config.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(clmux-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/clmux-config-version.cmake"
        DESTINATION "${package_folder}")

# Paths start from the .pc file itself, because the prefix may be chosen at install time or later.
file(RELATIVE_PATH up "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${up}")
foreach(folder libdir includedir)
  string(TOUPPER "CMAKE_INSTALL_${folder}" variable)
  set(pc_${folder} "${${variable}}")
  if(NOT IS_ABSOLUTE "${pc_${folder}}")
    string(PREPEND pc_${folder} "\${prefix}/")
  endif()
endforeach()
list(JOIN private_libraries " " pc_private_libraries)
configure_file(clmux.pc.in clmux.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/clmux.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
