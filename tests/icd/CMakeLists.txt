# An ordinary OpenCL program. tests/integration/opencl runs it under `clmux exec`.
add_executable(test_icd
  image_support.c
  main.c
  support.c
  test_absent.c
  test_buffer.c
  test_event.c
  test_failure.c
  test_image.c
  test_kernel.c
  test_model.c
  test_objects.c
  test_program.c
  test_sampler.c
  test_threads.c
  test_transfer.c
  test_upgrade.c
)
target_include_directories(test_icd PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(test_icd PRIVATE OpenCL::OpenCL PkgConfig::CMOCKA Threads::Threads)
