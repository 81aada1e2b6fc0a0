# Debian 13's GCC 14.2 for x86-64 swaps the two values of `set >> bit & 1 ? a : b` when it turns that
# into a bit test and a conditional move. A compiler that does so, or that cannot be tried, is kept
# from using the bit test.
include(CheckCSourceRuns)

function(clmux_try_bit_test)
  set(CMAKE_REQUIRED_FLAGS -O2)
  check_c_source_runs([[
    __attribute__((noipa)) unsigned choose(unsigned set, unsigned bit, unsigned other)
    {
        return set >> bit & 1 ? bit : other;
    }

    int main(void)
    {
        return choose(256, 8, 1) != 8;
    }
  ]] CLMUX_BIT_TEST_WORKS)
endfunction()

if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  if(NOT CMAKE_CROSSCOMPILING)
    clmux_try_bit_test()
  endif()
  if(NOT CLMUX_BIT_TEST_WORKS)
    add_compile_options(-mtune-ctrl=^use_bt)
  endif()
endif()
