add_executable(trace_test trace_test.c)
target_link_libraries(trace_test PRIVATE cairn_trace_reader test_check test_host_memory)
cairn_add_test(cli.trace_reader COMMAND trace_test)

add_library(report_fixture STATIC report_fixture.c report_checks.c)
target_link_libraries(report_fixture PUBLIC cairn_report test_check)
foreach(name model advice text)
  add_executable(report_${name}_test report_${name}_test.c)
  target_link_libraries(report_${name}_test PRIVATE report_fixture test_host_memory)
  cairn_add_test(cli.report_${name} COMMAND report_${name}_test)
endforeach()

# Needs clang. The reader and the report are compiled again, so that the fuzzer sees their branches.
add_executable(trace_fuzz EXCLUDE_FROM_ALL trace_fuzz.c report_checks.c)
foreach(library cairn_trace_reader cairn_report)
  get_target_property(sources ${library} SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/cli/)
  target_sources(trace_fuzz PRIVATE ${sources})
endforeach()
target_include_directories(trace_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/cli ${PROJECT_BINARY_DIR}/cli
  ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(trace_fuzz PRIVATE test_check)
target_compile_options(trace_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(trace_fuzz PRIVATE -fsanitize=fuzzer)

cairn_add_test(cli.command COMMAND
  sh ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh $<TARGET_FILE:cairn_command> ${PROJECT_VERSION})
cairn_add_test(cli.report_command COMMAND
  sh ${CMAKE_CURRENT_SOURCE_DIR}/report_command_test.sh $<TARGET_FILE:cairn_command>
  ${CMAKE_C_COMPILER})
cairn_add_test(cli.recorded_traces COMMAND
  sh ${CMAKE_CURRENT_SOURCE_DIR}/recorded_traces_test.sh $<TARGET_FILE:cairn_command>
  ${PROJECT_SOURCE_DIR}/../shared/traces)
