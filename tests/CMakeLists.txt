pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The distribution's interpreter is the one that sees the distribution's modules.
find_program(CLMUX_PYTHON python3 HINTS /usr/bin REQUIRED)

# clmux_unit_test(NAME [LIBRARY...]) builds test_NAME.c from the calling folder.
function(clmux_unit_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE clmux_unit_support ${ARGN})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120)
endfunction()

foreach(folder unit integration client icd python bench fuzz)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
