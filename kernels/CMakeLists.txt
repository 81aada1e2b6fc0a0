# Every .cl file here becomes a string, declared in "kernels/sources.h".
file(GLOB sources CONFIGURE_DEPENDS *.cl *.clh *.h)
set(generated "${PROJECT_BINARY_DIR}/generated")
set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake")

add_custom_command(
  OUTPUT "${generated}/kernels/sources.c"
  BYPRODUCTS "${generated}/kernels/sources.h"
  COMMAND "${CMAKE_COMMAND}" "-DFROM=${CMAKE_CURRENT_SOURCE_DIR}" "-DTO=${generated}/kernels"
          -P "${script}"
  DEPENDS ${sources} "${script}"
  COMMENT "Embedding the kernels"
  VERBATIM)

add_library(clmuxd_kernels STATIC "${generated}/kernels/sources.c")
target_include_directories(clmuxd_kernels PUBLIC "${generated}")
