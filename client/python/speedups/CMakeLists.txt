# For the tests and the benchmark, which use the package from the checkout. setup.py builds the
# module that gets installed. An interpreter without sanitizers could not load a module with them,
# so such a build has none, and its tests run the package in pure Python.
set(Python3_EXECUTABLE "${CLMUX_PYTHON}")
find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
if(Python3_Development.Module_FOUND AND NOT CLMUX_SANITIZE)
  add_library(clmux_speedups MODULE encoding.c module.c rings.c)
  target_link_libraries(clmux_speedups PRIVATE clmux_proto Python3::Module)
  target_link_options(clmux_speedups PRIVATE -Wl,--as-needed)
  set_target_properties(clmux_speedups PROPERTIES
    PREFIX _ SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
