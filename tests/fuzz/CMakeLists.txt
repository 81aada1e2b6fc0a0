# For tests/integration/service/test_manifests.py.
add_executable(clmux-test-heir test_heir.c rig.c)
target_link_libraries(clmux-test-heir PRIVATE clmuxd_worker)

# The rest only with clang, and fuzzer-no-link in CLMUX_SANITIZE. tests/fuzz/run builds and runs it.
if(NOT CLMUX_SANITIZE MATCHES "fuzzer-no-link")
  return()
endif()

function(clmux_fuzzer name library)
  add_executable(fuzz_${name} fuzz_${name}.c ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  # With ASan's own operator new, a driver's leak names the driver, and so can be suppressed.
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -fsanitize-link-c++-runtime)
endfunction()

clmux_fuzzer(npy clmux_formats)
clmux_fuzzer(npz clmux_formats)
clmux_fuzzer(table clmux_formats)
clmux_fuzzer(expression clmux_proto "${PROJECT_SOURCE_DIR}/daemon/ops/expression.c")
clmux_fuzzer(program clmuxd_core)

add_library(clmux_rig OBJECT mutator.c rig.c stand_ins.c)
target_link_libraries(clmux_rig PUBLIC clmuxd_worker)
target_link_options(clmux_rig INTERFACE "LINKER:--wrap=program_obtain,--wrap=device_kernel_launch"
  "LINKER:--wrap=program_obtain_input"
  "LINKER:--wrap=work_kernel,--wrap=work_kernel_from")
clmux_fuzzer(exchange clmux_rig)
clmux_fuzzer(manifest clmux_rig)
