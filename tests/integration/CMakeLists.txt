include(ProcessorCount)
ProcessorCount(cores)
# Tests often wait, so there is one more pytest process than cores. Each has a daemon of its own,
# which on a CPU device is a compiler too.
math(EXPR processes "${cores} + 1")
if(processes GREATER 4)
  set(processes 4)
endif()

add_test(NAME integration
  COMMAND "${CLMUX_PYTHON}" -B -m pytest -n ${processes} --maxfail 20 tests/integration
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(integration PROPERTIES
  ENVIRONMENT "CLMUX_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  TIMEOUT 900)

# It is preloaded into the linker that PoCL runs as well, which has no sanitizer's runtime.
add_library(imitation MODULE drivers/imitation.c)
target_include_directories(imitation SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_compile_options(imitation PRIVATE -fno-sanitize=all)
target_link_options(imitation PRIVATE -fno-sanitize=all)
target_link_libraries(imitation PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(imitation PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
