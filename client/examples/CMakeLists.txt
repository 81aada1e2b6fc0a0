# Here for the warnings and the linter; the tests build it again, against an installed library.
add_executable(example_saxpy saxpy.c)
target_link_libraries(example_saxpy PRIVATE clmux_static)
