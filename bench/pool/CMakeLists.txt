add_library(bench_pool_cases OBJECT ballast.cpp cases.cpp measure.cpp plan.cpp traces.cpp)
target_link_libraries(bench_pool_cases PUBLIC bench_harness cairn_trace_reader)

function(add_pool_program name)
  add_bench_program(bench_pool_${name} subjects/${name}.cpp)
  target_link_libraries(bench_pool_${name} PRIVATE bench_pool_cases ${ARGN})
endfunction()

add_pool_program(cairn)
add_worker(cairn bench_pool_cairn)

if(NOT CAIRN_BENCH_CUDART)
  report_missing("the CUDA runtime was not found" async cub rmm torch torch_expandable)
  return()
endif()

add_pool_program(async ${CAIRN_BENCH_CUDART})
add_worker(async bench_pool_async)

if(CAIRN_BENCH_CUB_INCLUDE)
  add_pool_program(cub ${CAIRN_BENCH_CUDART})
  target_include_directories(bench_pool_cub SYSTEM PRIVATE ${CAIRN_BENCH_CUB_INCLUDE})
  add_worker(cub bench_pool_cub)
else()
  report_missing("the toolkit has no CUB headers" cub)
endif()

if(CAIRN_BENCH_RMM AND CAIRN_BENCH_RAPIDS_LOGGER)
  file(STRINGS ${CAIRN_BENCH_RMM}/VERSION rmm_version LIMIT_COUNT 1)
endif()
# The releases in between changed the pool's interface step by step.
if(rmm_version MATCHES "^25\\.10\\." OR rmm_version VERSION_GREATER_EQUAL 26.10)
  add_pool_program(rmm ${CAIRN_BENCH_RMM}/lib64/librmm.so
    ${CAIRN_BENCH_RAPIDS_LOGGER}/lib64/librapids_logger.so ${CAIRN_BENCH_CUDART})
  target_include_directories(bench_pool_rmm SYSTEM BEFORE PRIVATE ${CAIRN_BENCH_RMM}/include
    ${CAIRN_BENCH_RMM}/include/rapids ${CAIRN_BENCH_RAPIDS_LOGGER}/include)
  target_compile_definitions(bench_pool_rmm PRIVATE LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
  add_worker(rmm bench_pool_rmm)
else()
  report_missing("python3 has no librmm, 25.10 or from 26.10 on" rmm)
endif()

if(CAIRN_BENCH_TORCH)
  add_pool_program(torch ${CAIRN_BENCH_TORCH}/lib/libc10_cuda.so ${CAIRN_BENCH_TORCH}/lib/libc10.so
    ${CAIRN_BENCH_CUDART})
  target_include_directories(bench_pool_torch SYSTEM PRIVATE ${CAIRN_BENCH_TORCH}/include)
  add_worker(torch bench_pool_torch PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False)
  add_worker(torch_expandable bench_pool_torch PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True)
else()
  report_missing("python3 has no torch built for CUDA" torch torch_expandable)
endif()
