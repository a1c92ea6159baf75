# The benchmarks read traces through this too.
add_library(cairn_trace_reader STATIC csv.c name_table.c timeline.c trace.c)
target_include_directories(cairn_trace_reader PUBLIC .)
set_target_properties(cairn_trace_reader PROPERTIES POSITION_INDEPENDENT_CODE ON)
