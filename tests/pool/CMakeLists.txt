add_library(test_pools STATIC ../support/child.c ../support/gpu.c ../support/pools.c
                              ../support/work.c contest.c seeded_run.c)
target_include_directories(test_pools PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
                                             ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_pools PUBLIC test_check Threads::Threads)

add_library(test_host_memory STATIC ../support/host_memory.c)
target_link_options(test_host_memory INTERFACE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free)

# add_pool_test(NAME [GPU] [PLAIN] [OLD_DRIVER] [LABELS label...]
#               [SOURCES file...] [LINK target...])
# Builds NAME_test.c and registers it as pool.NAME. PLAIN registers it again on the plain backing,
# and OLD_DRIVER on a simulated 12.0 driver, which cannot record an event on a whole context.
function(add_pool_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "GPU;PLAIN;OLD_DRIVER" "" "LABELS;SOURCES;LINK")
  set(program pool_${name}_test)
  if(NOT test_LINK)
    set(test_LINK cairn)
  endif()
  if(test_GPU)
    set(gpu GPU)
  endif()
  add_executable(${program} ${name}_test.c ${test_SOURCES})
  target_link_libraries(${program} PRIVATE test_pools ${test_LINK})
  add_dependencies(${program} cairn_sim)

  cairn_add_test(pool.${name} COMMAND ${program} ${gpu} LABELS ${test_LABELS})
  if(test_PLAIN)
    cairn_add_test(pool.${name}.plain ${gpu} LABELS ${test_LABELS}
      COMMAND ${CMAKE_COMMAND} -E env CAIRN_BACKING=plain $<TARGET_FILE:${program}>)
  endif()
  if(test_OLD_DRIVER)
    cairn_add_test(pool.${name}.old_driver LABELS ${test_LABELS}
      COMMAND ${CMAKE_COMMAND} -E env CAIRN_SIM_VERSION=12000 $<TARGET_FILE:${program}>)
  endif()
endfunction()

add_pool_test(basics GPU PLAIN)
add_pool_test(limits GPU PLAIN OLD_DRIVER)
add_pool_test(device_limit GPU OLD_DRIVER)
add_pool_test(fragmentation GPU)
add_pool_test(walk GPU PLAIN OLD_DRIVER)
add_pool_test(order GPU PLAIN OLD_DRIVER)
add_pool_test(threads GPU PLAIN OLD_DRIVER LABELS threads)
add_pool_test(crowded GPU PLAIN LABELS threads SOURCES crowd.c)
add_pool_test(broken_order GPU LINK cairn_objects)
add_pool_test(capture GPU PLAIN OLD_DRIVER)
add_pool_test(misuse GPU PLAIN)
add_pool_test(context GPU OLD_DRIVER)
add_pool_test(exit GPU)
add_pool_test(fork GPU)
add_pool_test(settings)
add_pool_test(devices PLAIN OLD_DRIVER LABELS threads)
add_pool_test(drift PLAIN OLD_DRIVER LINK cairn_static test_host_memory)
add_pool_test(fault PLAIN SOURCES fault_sweep.c LINK cairn_static cairn_sim test_host_memory)
