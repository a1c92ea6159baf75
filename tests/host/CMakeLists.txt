add_library(test_buffers STATIC ../support/buffers.c)
target_link_libraries(test_buffers PUBLIC test_pools)

set(fixture test_buffers)
cairn_add_suite_test(blocks GPU)
cairn_add_suite_test(order GPU)
cairn_add_suite_test(threads GPU LABELS threads)
cairn_add_suite_test(advice GPU)
cairn_add_suite_test(register GPU LABELS threads LINK cairn_objects)
cairn_add_suite_test(life GPU)
cairn_add_suite_test(limits)
cairn_add_suite_test(devices)
cairn_add_suite_test(fault SOURCES ../pool/fault_sweep.c
  LINK cairn_objects cairn_sim test_host_memory)

# Here the old driver's devices also have another address for registered memory.
list(APPEND old_driver_settings CAIRN_SIM_SAME_REGISTERED_ADDRESS=0)
cairn_add_variants(old_driver OF blocks order threads advice)
