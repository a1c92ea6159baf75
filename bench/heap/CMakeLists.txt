include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  report_missing("nvcc was not found, so no heap is measured" builtin)
  return()
endif()

use_nvcc_for_benchmarks()

add_bench_program(bench_heap cases.cpp measure.cu)
add_worker(cairn bench_heap)
add_worker(builtin bench_heap)
