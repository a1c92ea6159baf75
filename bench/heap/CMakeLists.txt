include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  report_missing("nvcc was not found, so no heap is measured" builtin)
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

add_bench_program(bench_heap cases.cpp measure.cu)
add_worker(cairn bench_heap)
add_worker(builtin bench_heap)
