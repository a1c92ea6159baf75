# ptxas of CUDA 13 refuses GCC's default architecture, and the offload tables cannot be relocated.
set(CAIRN_OPENACC_FLAGS -fopenacc -foffload=nvptx-none -foffload-options=nvptx-none=-misa=sm_80
  -no-pie CACHE STRING "How the C and Fortran compilers build OpenACC for NVIDIA GPUs")

# GCC's offload compiler runs only when a program with a kernel is linked.
include(CheckCSourceCompiles)
list(JOIN CAIRN_OPENACC_FLAGS " " CMAKE_REQUIRED_FLAGS)
check_c_source_compiles([[
  #include <openacc.h>
  int main(void) {
      int x = 1;
  #pragma acc parallel copy(x)
      x = 0;
      return x;
  }]] CAIRN_HAS_OPENACC)
if(NOT CAIRN_HAS_OPENACC OR CAIRN_SANITIZE)
  message(STATUS "No offload compiler, or sanitizers: the example openacc_pinned is left out")
  return()
endif()

add_compile_options(${CAIRN_OPENACC_FLAGS})
add_link_options(${CAIRN_OPENACC_FLAGS})
add_executable(openacc_pinned main.c)
target_link_libraries(openacc_pinned PRIVATE cairn)
if(cairn_has_gfortran)
  add_executable(openacc_pinned_fortran main.f90)
  target_link_libraries(openacc_pinned_fortran PRIVATE cairn::fortran)
endif()
