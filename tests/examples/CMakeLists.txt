cairn_add_test(examples.demo GPU
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/demo_test.sh $<TARGET_FILE:demo>)
cairn_add_test(examples.plain_copy GPU COMMAND plain_copy)

# The simulator runs no kernels, so these are for the GPU alone.
function(add_gpu_tests)
  foreach(program IN LISTS ARGN)
    cairn_add_gpu_test(examples.${program} ${program})
  endforeach()
endfunction()

if(TARGET cublas_pinned)
  add_gpu_tests(cublas_pinned)
else()
  cairn_add_skipped_test(examples.cublas_pinned "no cuBLAS" gpu)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  cairn_add_skipped_test(examples.with_kernels "no nvcc" gpu nvcc)
  return()
endif()

foreach(default_stream legacy per-thread)
  add_executable(runtime_test_${default_stream} runtime_test.cu)
  target_compile_options(runtime_test_${default_stream} PRIVATE --default-stream=${default_stream})
  target_link_libraries(runtime_test_${default_stream} PRIVATE cairn test_check Threads::Threads)
endforeach()

foreach(program override_test override_test_rdc)
  add_executable(${program} override_test.cu override_other.cu)
  target_link_libraries(${program} PRIVATE cairn test_check)
  cairn_add_test(examples.${program}.host LABELS nvcc
    COMMAND ${program} the_host_keeps_its_own_heap)
endforeach()
set_target_properties(override_test_rdc PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
cairn_add_test(examples.override_code LABELS nvcc
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/override_code_test.sh ${CMAKE_CUDA_COMPILER})

add_gpu_tests(${cairn_cuda_examples} override_test override_test_rdc runtime_test_legacy
  runtime_test_per-thread)
