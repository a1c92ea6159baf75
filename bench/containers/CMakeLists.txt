include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  report_missing("nvcc was not found, so no container is measured" thrust flat)
  return()
endif()

use_nvcc_for_benchmarks()

add_bench_program(bench_containers cases.cpp loop.cpp plain_wrapper.cu rows.cu thrust.cu vector.cu
  ${PROJECT_SOURCE_DIR}/examples/wrapper_loop/wrapper.cu)
foreach(subject cairn cuda flat thrust)
  add_worker(${subject} bench_containers)
endforeach()
