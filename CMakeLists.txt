cmake_minimum_required(VERSION 3.18)
project(clmux VERSION 0.1.0 LANGUAGES C DESCRIPTION "One GPU, many processes, any language")

option(CLMUX_WERROR "Treat compiler warnings as errors" OFF)
option(CLMUX_TESTS "Build the tests and the benchmark" OFF)
option(CLMUX_CLBLAST "Use CLBlast, if it is installed, for matmul" ON)
option(CLMUX_VKFFT "Use VkFFT, if it is installed, for fft, ifft and rfft" ON)
set(CLMUX_SYSTEMD AUTO CACHE STRING "Use libsystemd and install the units: ON, OFF or AUTO")
set(CLMUX_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(proto)
add_subdirectory(kernels)
add_subdirectory(daemon)
add_subdirectory(client/c)
add_subdirectory(client/cli)

if(CLMUX_TESTS)
  enable_testing()
  add_subdirectory(client/examples)
  add_subdirectory(tests)
endif()
