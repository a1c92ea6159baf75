add_library(test_containers STATIC containers.c)
target_link_libraries(test_containers PUBLIC test_pools)

# A test in which CPU threads stand in for kernels is for the simulated driver alone.
set(fixture test_containers)
cairn_add_suite_test(vector GPU)
cairn_run_alone_on_gpu(containers.vector)
cairn_add_suite_test(rows GPU)
cairn_add_suite_test(arena GPU)
cairn_add_suite_test(array GPU)
cairn_add_suite_test(flag GPU LABELS threads)
cairn_add_suite_test(once LABELS threads)
cairn_add_suite_test(realloc GPU LABELS threads)
cairn_add_suite_test(realloc_room GPU)
cairn_add_suite_test(misuse)
cairn_add_suite_test(budget LABELS threads)
cairn_add_suite_test(many LINK cairn_static cairn_sim test_host_memory)
cairn_add_suite_test(life LABELS threads)
cairn_add_suite_test(walk LABELS threads)
cairn_add_suite_test(threads LABELS threads)
cairn_add_suite_test(stall LABELS threads LINK cairn_objects)
cairn_add_suite_test(rival LINK cairn_objects)
cairn_add_suite_test(fault SOURCES ../pool/fault_sweep.c
  LINK cairn_static cairn_sim test_host_memory)

cairn_add_variants(plain OF once realloc life)

# Sanitizers do not follow its changes of stack.
if(NOT CAIRN_SANITIZE)
  cairn_add_suite_test(interleave)
endif()

add_subdirectory(kernels)
