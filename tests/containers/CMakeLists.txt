add_library(test_containers STATIC containers.c)
target_link_libraries(test_containers PUBLIC test_pools)

# add_container_test(NAME [GPU] [PLAIN] [LABELS label...] [SOURCES file...] [LINK target...])
# Builds NAME_test.c and registers it as containers.NAME. One in which CPU threads stand in for
# kernels is for the simulated driver alone. PLAIN registers it again with plain pools.
function(add_container_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "GPU;PLAIN" "" "LABELS;SOURCES;LINK")
  set(program containers_${name}_test)
  if(NOT test_LINK)
    set(test_LINK cairn)
  endif()
  if(test_GPU)
    set(gpu GPU)
  endif()
  add_executable(${program} ${name}_test.c ${test_SOURCES})
  target_link_libraries(${program} PRIVATE test_containers ${test_LINK})
  add_dependencies(${program} cairn_sim)
  cairn_add_test(containers.${name} COMMAND ${program} ${gpu} LABELS ${test_LABELS})
  # ThreadSanitizer would otherwise sleep for a second as each test's process ends.
  set_property(TEST containers.${name} APPEND PROPERTY ENVIRONMENT TSAN_OPTIONS=atexit_sleep_ms=0)
  if(test_PLAIN)
    cairn_add_test(containers.${name}.plain
      COMMAND ${CMAKE_COMMAND} -E env CAIRN_BACKING=plain $<TARGET_FILE:${program}>)
  endif()
endfunction()

add_container_test(vector GPU)
add_container_test(rows GPU)
add_container_test(arena GPU)
add_container_test(array GPU)
add_container_test(flag GPU LABELS threads)
add_container_test(once PLAIN LABELS threads)
add_container_test(realloc GPU PLAIN LABELS threads)
add_container_test(misuse)
add_container_test(budget LABELS threads)
add_container_test(many LINK cairn_static cairn_sim test_host_memory)
add_container_test(life PLAIN LABELS threads)
add_container_test(walk LABELS threads)
add_container_test(threads LABELS threads)
add_container_test(stall LABELS threads LINK cairn_objects)
add_container_test(fault SOURCES ../pool/fault_sweep.c LINK cairn_static cairn_sim test_host_memory)

# Sanitizers do not follow its changes of stack.
if(NOT CAIRN_SANITIZE)
  add_container_test(interleave)
endif()

add_subdirectory(kernels)
