add_executable(trace_test trace_test.c)
target_link_libraries(trace_test PRIVATE cairn_trace_reader test_check test_host_memory)
target_link_options(trace_test PRIVATE LINKER:--wrap=getdelim)
cairn_add_test(cli.trace_reader COMMAND trace_test)

# Needs clang. The reader is compiled again, so that the fuzzer sees its branches.
add_executable(trace_fuzz EXCLUDE_FROM_ALL trace_fuzz.c)
get_target_property(reader_sources cairn_trace_reader SOURCES)
list(TRANSFORM reader_sources PREPEND ${PROJECT_SOURCE_DIR}/cli/)
target_sources(trace_fuzz PRIVATE ${reader_sources})
target_include_directories(trace_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(trace_fuzz PRIVATE test_check)
target_compile_options(trace_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(trace_fuzz PRIVATE -fsanitize=fuzzer)

cairn_add_test(cli.command COMMAND
  sh ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh $<TARGET_FILE:cairn_command> ${PROJECT_VERSION})
cairn_add_test(cli.recorded_traces COMMAND
  sh ${CMAKE_CURRENT_SOURCE_DIR}/recorded_traces_test.sh $<TARGET_FILE:cairn_command>
  ${PROJECT_SOURCE_DIR}/../shared/traces)
