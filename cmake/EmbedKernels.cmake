# usage: cmake -DFROM=kernels -DTO=FOLDER -P EmbedKernels.cmake
#
# Writes sources.c and sources.h, with a string NAME_cl for each NAME.cl. A line #include "FILE" is
# replaced by that file, so that a driver never reads one.
cmake_minimum_required(VERSION 3.18)

function(read_expanded file result)
  file(READ "${FROM}/${file}" text)
  while(text MATCHES "#include \"([^\"]+)\"")
    set(name "${CMAKE_MATCH_1}")
    read_expanded("${name}" included)
    string(REPLACE "#include \"${name}\"" "${included}" text "${text}")
  endwhile()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

set(declarations "#pragma once\n\n")
set(definitions "#include \"kernels/sources.h\"\n")
file(GLOB files RELATIVE "${FROM}" "${FROM}/*.cl")
foreach(file IN LISTS files)
  string(MAKE_C_IDENTIFIER "${file}" symbol)
  read_expanded("${file}" text)
  # Characters, since C promises string literals of only 4095 bytes.
  string(HEX "${text}" digits)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${digits}")
  string(APPEND declarations "extern const char ${symbol}[];\n")
  string(APPEND definitions "const char ${symbol}[] = {${characters}0};\n")
endforeach()

file(WRITE "${TO}/sources.c" "${definitions}")
# Left untouched if it is the same, so that editing a kernel recompiles no user of the header.
file(CONFIGURE OUTPUT "${TO}/sources.h" CONTENT "${declarations}")
