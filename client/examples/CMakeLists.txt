# packaging/quickstart runs this one.
add_executable(plain-opencl plain_opencl.c)
target_link_libraries(plain-opencl PRIVATE OpenCL::OpenCL)

# Here for the warnings and the linter; the tests build it again, against an installed library.
if(CLMUX_TESTS)
  add_executable(example_saxpy saxpy.c)
  target_link_libraries(example_saxpy PRIVATE clmux_static)
endif()
