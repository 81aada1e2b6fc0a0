include(ProcessorCount)
ProcessorCount(cores)
# Each pytest process has a daemon of its own, which on a CPU device is a compiler too.
if(cores GREATER 4)
  set(cores 4)
endif()

add_test(NAME integration
  COMMAND "${CLMUX_PYTHON}" -B -m pytest -n ${cores} --maxfail 20 tests/integration
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(integration PROPERTIES
  ENVIRONMENT "CLMUX_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  TIMEOUT 900)
