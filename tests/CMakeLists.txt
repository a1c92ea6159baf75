add_library(test_check STATIC support/check.c)
target_include_directories(test_check PUBLIC support)

# cairn_add_gpu_test(NAME command...)
# Registers gpu.NAME, on the real driver, where only `make test-gpu` runs it.
function(cairn_add_gpu_test name)
  add_test(NAME gpu.${name} COMMAND ${ARGN} CONFIGURATIONS gpu)
  set_tests_properties(gpu.${name} PROPERTIES ENVIRONMENT CAIRN_DRIVER=cuda TIMEOUT 600 LABELS gpu)
endfunction()

# cairn_run_alone_on_gpu(NAME...)
# For tests that fill the device, or read how much of it is free.
function(cairn_run_alone_on_gpu)
  list(TRANSFORM ARGN PREPEND gpu. OUTPUT_VARIABLE tests)
  set_tests_properties(${tests} PROPERTIES RUN_SERIAL ON)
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

# cairn_add_suite_test(NAME [GPU] [LABELS label...] [SOURCES file...] [LINK target...])
# Builds NAME_test.c against the folder's `fixture`, and registers it as SUITE.NAME.
function(cairn_add_suite_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "GPU" "" "LABELS;SOURCES;LINK")
  set(program ${suite}_${name}_test)
  if(NOT test_LINK)
    set(test_LINK cairn)
  endif()
  if(test_GPU)
    set(gpu GPU)
  endif()
  add_executable(${program} ${name}_test.c ${test_SOURCES})
  target_link_libraries(${program} PRIVATE ${fixture} ${test_LINK})
  add_dependencies(${program} cairn_sim)
  cairn_add_test(${suite}.${name} COMMAND ${program} ${gpu} LABELS ${test_LABELS})
endfunction()

# The settings of each variant. A 12.0 driver cannot record an event on a whole context.
set(plain_settings CAIRN_BACKING=plain)
set(old_driver_settings CAIRN_SIM_VERSION=12000)

# cairn_add_variants(VARIANT [GPU] [LABELS label...] OF name...)
# Registers those tests of the suite again, as SUITE.NAME.VARIANT.
function(cairn_add_variants variant)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "OF")
  foreach(name IN LISTS test_OF)
    cairn_add_test(${suite}.${name}.${variant} ${test_UNPARSED_ARGUMENTS}
      COMMAND ${CMAKE_COMMAND} -E env ${${variant}_settings} $<TARGET_FILE:${suite}_${name}_test>)
  endforeach()
endfunction()

foreach(suite unit driver sim pool share host copy heap containers deep trace model cli examples
              cpp fortran openacc mex python run guard torch install soak structure)
  add_subdirectory(${suite})
endforeach()
