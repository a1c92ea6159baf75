add_library(test_check STATIC support/check.c)
target_include_directories(test_check PUBLIC support)

# cairn_add_gpu_test(NAME command...)
# Registers gpu.NAME, on the real driver, where only `make test-gpu` runs it.
function(cairn_add_gpu_test name)
  add_test(NAME gpu.${name} COMMAND ${ARGN} CONFIGURATIONS gpu)
  set_tests_properties(gpu.${name} PROPERTIES
    ENVIRONMENT CAIRN_DRIVER=cuda TIMEOUT 600 LABELS gpu RESOURCE_LOCK gpu)
endfunction()

# cairn_add_skipped_test(NAME WHY [label...])
# A NAME that starts with "gpu." shows only where that test would have run.
function(cairn_add_skipped_test name why)
  if(name MATCHES "^gpu[.]")
    set(only CONFIGURATIONS gpu)
  endif()
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: ${why}'; exit 77" ${only})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${ARGN}")
endfunction()

# cairn_add_test(NAME COMMAND command... [GPU] [LABELS label...])
# Registers a test on the simulated driver. With GPU it is registered for the real one too.
function(cairn_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "GPU" "" "COMMAND;LABELS")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  # ThreadSanitizer would otherwise sleep for a second as each test's process ends.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "CAIRN_DRIVER=sim;TSAN_OPTIONS=atexit_sleep_ms=0"
    SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS "${test_LABELS}")
  if(test_GPU)
    cairn_add_gpu_test(${name} ${test_COMMAND})
  endif()
endfunction()

foreach(suite unit driver sim pool host copy heap containers deep model cli examples
              cpp fortran openacc mex run install)
  add_subdirectory(${suite})
endforeach()
