# A target for each layer, each linking only the one below it. Every .c file in a folder is built.
function(clmux_layer name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.c")
  add_library(clmuxd_${name} STATIC ${sources})
  target_link_libraries(clmuxd_${name} PUBLIC ${ARGN})
endfunction()

clmux_layer(common clmux_proto PkgConfig::LIBUV Threads::Threads)
clmux_layer(opencl clmuxd_common)
target_link_libraries(clmuxd_opencl PRIVATE OpenCL::OpenCL)
clmux_layer(core clmuxd_opencl clmuxd_kernels)
clmux_layer(ops clmuxd_core)
clmux_layer(methods clmuxd_ops)
clmux_layer(worker clmuxd_methods)
clmux_layer(supervisor clmuxd_common)

add_executable(clmuxd main.c)
target_link_libraries(clmuxd PRIVATE clmuxd_supervisor clmuxd_worker)
install(TARGETS clmuxd)
