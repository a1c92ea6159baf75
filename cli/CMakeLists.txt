# The benchmarks read traces through this too.
add_library(cairn_trace_reader STATIC csv.c name_table.c timeline.c trace.c)
target_include_directories(cairn_trace_reader PUBLIC .)
set_target_properties(cairn_trace_reader PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(cairn_command
  info_command.c json.c main.c replay.c replay_command.c run_command.c streams.c)
target_link_libraries(cairn_command PRIVATE cairn_static cairn_trace_reader)
set_target_properties(cairn_command PROPERTIES
  OUTPUT_NAME cairn RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_include_directories(cairn_command PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(cairn_command PRIVATE
  DROP_IN_FILE="$<TARGET_FILE_NAME:cairn_run>" DROP_IN_FROM_BIN="/${lib_from_bin}/cairn")
add_dependencies(cairn_command cairn_run)
