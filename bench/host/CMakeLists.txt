if(NOT CAIRN_BENCH_CUDART)
  report_missing("the CUDA runtime was not found, so no copy is measured" cuda pinned flatten)
  return()
endif()

add_bench_program(bench_host
  blocks.cpp cairn_calls.cpp cases.cpp copies.cpp cuda_calls.cpp memory.cpp pattern.cpp
  transfer.cpp)
target_link_libraries(bench_host PRIVATE ${CAIRN_BENCH_CUDART})

foreach(subject cairn cuda pinned flatten)
  add_worker(${subject} bench_host)
endforeach()
foreach(cores 2 1)
  add_worker(cairn bench_host BENCH_CORES=${cores})
  add_worker(cuda bench_host BENCH_CORES=${cores})
endforeach()
