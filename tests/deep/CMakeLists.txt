add_library(test_deep_model STATIC model.c)
target_include_directories(test_deep_model PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_deep_model PUBLIC test_check)

add_library(test_deep_samples STATIC samples.c)
target_link_libraries(test_deep_samples PUBLIC test_pools)

set(counted cairn_static cairn_sim test_host_memory)
set(fixture test_deep_samples)
cairn_add_suite_test(fields GPU)
cairn_add_suite_test(sizes GPU)
cairn_add_suite_test(refresh GPU LABELS threads)
cairn_add_suite_test(misuse GPU)
cairn_add_suite_test(streams GPU LABELS threads)
cairn_add_suite_test(random GPU SOURCES match.c LINK test_deep_model cairn_objects)
cairn_add_suite_test(footprint LINK ${counted})
cairn_add_suite_test(fault SOURCES ../pool/fault_sweep.c LINK ${counted})

include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  cairn_add_skipped_test(deep.with_kernels "no nvcc" gpu nvcc)
  return()
endif()

# The simulator runs no kernels, so this is for the GPU alone.
add_executable(deep_kernels_test kernels_test.cu)
target_link_libraries(deep_kernels_test PRIVATE test_deep_model cairn)
cairn_add_gpu_test(deep.kernels deep_kernels_test)
