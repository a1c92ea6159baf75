# Updates need GCC's OpenACC library, but no offload compiler.
find_library(CAIRN_BENCH_GOMP gomp HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
if(NOT CAIRN_BENCH_GOMP OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  report_missing("GCC's OpenACC library was not found" plain)
  return()
endif()

add_bench_program(bench_openacc cases.cpp)
target_link_libraries(bench_openacc PRIVATE ${CAIRN_BENCH_GOMP})
foreach(subject cairn plain)
  add_worker(${subject} bench_openacc)
endforeach()
