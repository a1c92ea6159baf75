include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  cairn_add_skipped_test(heap.with_kernels "no nvcc" gpu nvcc)
  return()
endif()

# Devices from sm_80 on have a path of their own in the heap.
set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90)

add_library(test_heap_kernels STATIC fixture.cu)
target_link_libraries(test_heap_kernels PUBLIC cairn test_check)

function(add_kernel_program name source)
  add_executable(heap_kernels_${name} ${source})
  target_link_libraries(heap_kernels_${name} PRIVATE test_heap_kernels ${ARGN})
endfunction()

foreach(name blocks cases churn)
  add_kernel_program(${name} ${name}_test.cu)
  cairn_add_gpu_test(heap.${name} heap_kernels_${name})
endforeach()

# Every call compiles for the oldest device, and a newer one then runs that path from its PTX.
add_kernel_program(sm_75 churn_test.cu)
set_target_properties(heap_kernels_sm_75 PROPERTIES CUDA_ARCHITECTURES 75)
cairn_add_gpu_test(heap.sm_75 heap_kernels_sm_75
  divergent_code_in_blocks_of_odd_shapes_on_two_heaps)

add_kernel_program(gibibyte gibibyte_test.cu)
set(gibibyte $<TARGET_FILE:heap_kernels_gibibyte>)
foreach(way plainly as_a_graph after_a_pool)
  cairn_add_gpu_test(heap.gibibyte.${way} ${gibibyte} ${way})
endforeach()
cairn_run_alone_on_gpu(heap.gibibyte.after_a_pool)
cairn_add_gpu_test(heap.gibibyte.blocking
  ${CMAKE_COMMAND} -E env CUDA_LAUNCH_BLOCKING=1 CUDA_DEVICE_MAX_CONNECTIONS=1 ${gibibyte} plainly)

get_filename_component(toolkit_programs ${CMAKE_CUDA_COMPILER} DIRECTORY)

# add_tool_test(TOOL OPTION...)
function(add_tool_test tool)
  find_program(CAIRN_TOOL_${tool} ${tool} HINTS ${toolkit_programs})
  if(CAIRN_TOOL_${tool})
    cairn_add_gpu_test(heap.gibibyte.${tool} ${CAIRN_TOOL_${tool}} ${ARGN} ${gibibyte} lightly)
  else()
    cairn_add_skipped_test(gpu.heap.gibibyte.${tool} "no ${tool}" gpu nvcc)
  endif()
endfunction()

add_tool_test(compute-sanitizer --error-exitcode 1)
add_tool_test(ncu --clock-control none --metrics gpu__time_duration.sum)

find_library(CAIRN_NVRTC nvrtc HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES}
                                     ${toolkit_programs}/../lib64 ${toolkit_programs}/../lib)
if(NOT CAIRN_NVRTC)
  cairn_add_skipped_test(heap.nvrtc "no NVRTC" gpu nvcc)
  return()
endif()
add_kernel_program(nvrtc nvrtc_test.cu ${CAIRN_NVRTC})
target_compile_definitions(heap_kernels_nvrtc PRIVATE
  CAIRN_INCLUDE_FOLDER="${PROJECT_SOURCE_DIR}/include")
cairn_add_test(heap.nvrtc COMMAND heap_kernels_nvrtc compiles_for_the_oldest_device LABELS nvcc)
cairn_add_gpu_test(heap.nvrtc heap_kernels_nvrtc runs)
