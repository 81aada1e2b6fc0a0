find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The package is "msgpack" up to 5.x and "msgpack-c" from 6.0.
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
# Version 6.0.1, which Debian 13 has, names its headers' folder without the prefix.
if(MSGPACK_INCLUDE_DIRS STREQUAL "include")
  set_target_properties(PkgConfig::MSGPACK PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${MSGPACK_PREFIX}/include")
endif()
pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv>=1.40)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib>=1.2.9)
find_package(OpenCL REQUIRED)

pkg_check_modules(CLBLAST IMPORTED_TARGET clblast>=1.5)
pkg_check_modules(SYSTEMD IMPORTED_TARGET libsystemd)
