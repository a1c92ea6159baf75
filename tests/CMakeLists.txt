add_library(test_check STATIC support/check.c)
target_include_directories(test_check PUBLIC support)

# cairn_add_test(NAME COMMAND command... [GPU] [LABELS label...])
# Registers a test on the simulated driver. With GPU it is registered again, as gpu.NAME, on the
# real driver, where only `make test-gpu` runs it.
function(cairn_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "GPU" "" "COMMAND;LABELS")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT CAIRN_DRIVER=sim SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS "${test_LABELS}")
  if(test_GPU)
    add_test(NAME gpu.${name} COMMAND ${test_COMMAND} CONFIGURATIONS gpu)
    set_tests_properties(gpu.${name} PROPERTIES
      ENVIRONMENT CAIRN_DRIVER=cuda TIMEOUT 600 LABELS gpu RESOURCE_LOCK gpu)
  endif()
endfunction()

foreach(suite unit driver sim pool host copy heap containers deep model cli examples
              fortran openacc mex install)
  add_subdirectory(${suite})
endforeach()
