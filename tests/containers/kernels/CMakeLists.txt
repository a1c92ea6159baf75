include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  cairn_add_skipped_test(containers.with_kernels "no nvcc" gpu nvcc)
  return()
endif()

# add_container_kernel_test(NAME COMMAND...). The simulator runs no kernels.
function(add_container_kernel_test name)
  cairn_add_gpu_test(containers.${name} ${ARGN})
endfunction()

set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90)

# They share the fixture of the heap's kernels, and the tools that were found for those.
foreach(name growth size uses)
  add_executable(containers_kernels_${name} ${name}_test.cu)
  target_link_libraries(containers_kernels_${name} PRIVATE test_heap_kernels)
  add_container_kernel_test(${name} containers_kernels_${name})
endforeach()
cairn_run_alone_on_gpu(containers.size)
target_compile_options(containers_kernels_uses PRIVATE --default-stream=per-thread)

# From PTX, and with the least overlap of work that the driver allows.
add_container_kernel_test(growth.blocking
  ${CMAKE_COMMAND} -E env CUDA_FORCE_PTX_JIT=1 CUDA_LAUNCH_BLOCKING=1 CUDA_DEVICE_MAX_CONNECTIONS=1
  $<TARGET_FILE:containers_kernels_growth> divergent_pushes_to_two_vectors_until_their_limits)

if(CAIRN_TOOL_compute-sanitizer)
  add_container_kernel_test(compute-sanitizer
    ${CAIRN_TOOL_compute-sanitizer} --error-exitcode 1 $<TARGET_FILE:append_points>)
else()
  cairn_add_skipped_test(gpu.containers.compute-sanitizer "no compute-sanitizer" gpu nvcc)
endif()

if(NOT CAIRN_NVRTC)
  cairn_add_skipped_test(containers.nvrtc "no NVRTC" gpu nvcc)
  return()
endif()
add_executable(containers_kernels_nvrtc nvrtc_test.cu)
target_link_libraries(containers_kernels_nvrtc PRIVATE test_check ${CAIRN_NVRTC})
target_compile_definitions(containers_kernels_nvrtc PRIVATE
  CAIRN_INCLUDE_FOLDER="${PROJECT_SOURCE_DIR}/include")
cairn_add_test(containers.nvrtc COMMAND containers_kernels_nvrtc LABELS nvcc)
