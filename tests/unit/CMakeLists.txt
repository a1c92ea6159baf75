foreach(unit range ledger size)
  add_executable(unit_${unit}_test ${unit}_test.c)
  target_link_libraries(unit_${unit}_test PRIVATE cairn_objects test_check)
endforeach()
cairn_add_test(unit.range COMMAND unit_range_test LABELS threads)
cairn_add_test(unit.ledger COMMAND unit_ledger_test LABELS threads)
cairn_add_test(unit.size COMMAND unit_size_test)

# Needs clang.
add_executable(size_fuzz EXCLUDE_FROM_ALL size_fuzz.c ${PROJECT_SOURCE_DIR}/src/base/size.c)
target_include_directories(size_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(size_fuzz PRIVATE test_check)
target_compile_options(size_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(size_fuzz PRIVATE -fsanitize=fuzzer)
