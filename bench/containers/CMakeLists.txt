include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  report_missing("nvcc was not found, so no container is measured" thrust flat)
  return()
endif()

# These two are for host compilers. nvcc optimises kernels fully whatever the build type.
get_directory_property(options COMPILE_OPTIONS)
list(REMOVE_ITEM options -O3 -g1)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

# Built away from the GPU, the program still has code made for the card of the published figures.
set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
if(cairn_native_architectures)
  set(CMAKE_CUDA_ARCHITECTURES ${cairn_native_architectures})
endif()

add_bench_program(bench_containers cases.cpp loop.cpp plain_wrapper.cu rows.cu thrust.cu vector.cu
  ${PROJECT_SOURCE_DIR}/examples/wrapper_loop/wrapper.cu)
foreach(subject cairn cuda flat thrust)
  add_worker(${subject} bench_containers)
endforeach()
