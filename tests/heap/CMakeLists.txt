add_library(test_heaps STATIC heaps.c)
target_link_libraries(test_heaps PUBLIC test_pools)

# CPU threads use the device's memory, so these are for the simulated driver alone.
set(fixture test_heaps)
cairn_add_suite_test(blocks)
cairn_add_suite_test(full)
cairn_add_suite_test(misuse)
cairn_add_suite_test(restraint)
cairn_add_suite_test(walk LABELS threads)
cairn_add_suite_test(threads LABELS threads)
cairn_add_suite_test(upkeep LABELS threads)
cairn_add_suite_test(budget LABELS threads)
cairn_add_suite_test(context LABELS threads)
cairn_add_suite_test(stall LABELS threads LINK cairn_objects)
cairn_add_suite_test(service LABELS threads LINK cairn_static -Wl,--wrap=pthread_create)
cairn_add_suite_test(fault SOURCES ../pool/fault_sweep.c
  LINK cairn_static cairn_sim test_host_memory)

foreach(name misuse threads)
  add_executable(heap_${name}_checked_test ${name}_test.c heaps.c)
  target_compile_definitions(heap_${name}_checked_test PRIVATE CAIRN_HEAP_CHECKED)
  target_link_libraries(heap_${name}_checked_test PRIVATE test_pools cairn)
  add_dependencies(heap_${name}_checked_test cairn_sim)
  cairn_add_test(heap.${name}.checked COMMAND heap_${name}_checked_test)
endforeach()

add_subdirectory(kernels)
