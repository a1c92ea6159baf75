add_library(test_trials STATIC trial.c team_census.c)
target_link_libraries(test_trials PUBLIC test_buffers)

set(counted cairn_static cairn_sim test_host_memory)
set(fixture test_buffers)
cairn_add_suite_test(shapes GPU LINK test_trials cairn)
cairn_add_suite_test(order GPU LINK test_trials cairn)
cairn_add_suite_test(per_thread GPU)
cairn_add_suite_test(capture GPU LINK test_trials cairn)
cairn_add_suite_test(misuse GPU LINK test_trials cairn)
cairn_add_suite_test(threads GPU LABELS threads LINK test_trials cairn)
cairn_add_suite_test(staging GPU LABELS threads LINK test_trials cairn)
cairn_add_suite_test(devices LINK test_trials cairn)
cairn_add_suite_test(footprint LINK test_trials ${counted} -Wl,--wrap=pthread_create)
cairn_add_suite_test(fault SOURCES ../pool/fault_sweep.c LINK test_trials ${counted})

# Here the old driver's devices also have another address for registered memory.
list(APPEND old_driver_settings CAIRN_SIM_SAME_REGISTERED_ADDRESS=0)
cairn_add_variants(old_driver OF capture threads staging)

# The simulator would pay for its 4 GiB with the host's memory.
add_executable(copy_huge_test huge_test.c)
target_link_libraries(copy_huge_test PRIVATE test_buffers cairn)
cairn_add_gpu_test(copy.huge copy_huge_test)
