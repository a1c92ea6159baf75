add_library(test_heaps STATIC heaps.c)
target_link_libraries(test_heaps PUBLIC test_pools)

# add_heap_test(NAME [LABELS label...] [SOURCES file...] [LINK target...])
# Builds NAME_test.c and registers it as heap.NAME. CPU threads use the device's memory, so it is
# for the simulated driver alone.
function(add_heap_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LABELS;SOURCES;LINK")
  if(NOT test_LINK)
    set(test_LINK cairn)
  endif()
  add_executable(heap_${name}_test ${name}_test.c ${test_SOURCES})
  target_link_libraries(heap_${name}_test PRIVATE test_heaps ${test_LINK})
  add_dependencies(heap_${name}_test cairn_sim)
  cairn_add_test(heap.${name} COMMAND heap_${name}_test LABELS ${test_LABELS})
  # ThreadSanitizer would otherwise sleep for a second as each test's process ends.
  set_property(TEST heap.${name} APPEND PROPERTY ENVIRONMENT TSAN_OPTIONS=atexit_sleep_ms=0)
endfunction()

add_heap_test(blocks)
add_heap_test(full)
add_heap_test(misuse)
add_heap_test(walk LABELS threads)
add_heap_test(threads LABELS threads)
add_heap_test(upkeep LABELS threads)
add_heap_test(budget LABELS threads)
add_heap_test(context LABELS threads)
add_heap_test(stall LABELS threads LINK cairn_objects)
add_heap_test(service LABELS threads LINK cairn_static -Wl,--wrap=pthread_create)
add_heap_test(fault SOURCES ../pool/fault_sweep.c LINK cairn_static cairn_sim test_host_memory)

add_subdirectory(kernels)
