# A project that knows only the installed library. check-install supplies example.c.
cmake_minimum_required(VERSION 3.18)
project(consumer C)
find_package(clmux 0.1 REQUIRED)

add_executable(cmake-shared example.c)
target_link_libraries(cmake-shared PRIVATE clmux::clmux)
add_executable(cmake-static example.c)
target_link_libraries(cmake-static PRIVATE clmux::clmux_static)
