add_library(test_trials STATIC trial.c team_census.c)
target_link_libraries(test_trials PUBLIC test_buffers)

set(counted cairn_static cairn_sim test_host_memory)
add_buffer_test(copy shapes GPU LINK test_trials cairn)
add_buffer_test(copy order GPU LINK test_trials cairn)
add_buffer_test(copy per_thread GPU)
add_buffer_test(copy capture GPU OLD_DRIVER LINK test_trials cairn)
add_buffer_test(copy misuse GPU LINK test_trials cairn)
add_buffer_test(copy threads GPU OLD_DRIVER LABELS threads LINK test_trials cairn)
add_buffer_test(copy staging GPU OLD_DRIVER LABELS threads LINK test_trials cairn)
add_buffer_test(copy devices LINK test_trials cairn)
add_buffer_test(copy footprint LINK test_trials ${counted} -Wl,--wrap=pthread_create)
add_buffer_test(copy fault SOURCES ../pool/fault_sweep.c LINK test_trials ${counted})

# The simulator would pay for its 4 GiB with the host's memory.
add_executable(copy_huge_test huge_test.c)
target_link_libraries(copy_huge_test PRIVATE test_buffers cairn)
cairn_add_gpu_test(copy.huge copy_huge_test)
