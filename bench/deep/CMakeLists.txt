if(NOT CAIRN_BENCH_CUDART)
  report_missing("the CUDA runtime was not found, so no deep copy is measured" flatten)
  return()
endif()

add_bench_program(bench_deep cases.cpp flatten.cpp structures.cpp)
target_link_libraries(bench_deep PRIVATE ${CAIRN_BENCH_CUDART})
add_worker(cairn bench_deep)
add_worker(flatten bench_deep)
