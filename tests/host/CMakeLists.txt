add_library(test_buffers STATIC ../support/buffers.c)
target_link_libraries(test_buffers PUBLIC test_pools)

# add_buffer_test(SUITE NAME [GPU] [OLD_DRIVER] [LABELS label...] [SOURCES file...] [LINK target...])
# Builds NAME_test.c and registers it as SUITE.NAME. OLD_DRIVER registers it again on a simulated
# 12.0 driver whose devices have another address for registered memory.
function(add_buffer_test suite name)
  cmake_parse_arguments(PARSE_ARGV 2 test "GPU;OLD_DRIVER" "" "LABELS;SOURCES;LINK")
  set(program ${suite}_${name}_test)
  if(NOT test_LINK)
    set(test_LINK cairn)
  endif()
  if(test_GPU)
    set(gpu GPU)
  endif()
  add_executable(${program} ${name}_test.c ${test_SOURCES})
  target_link_libraries(${program} PRIVATE test_buffers ${test_LINK})
  add_dependencies(${program} cairn_sim)

  cairn_add_test(${suite}.${name} COMMAND ${program} ${gpu} LABELS ${test_LABELS})
  if(test_OLD_DRIVER)
    cairn_add_test(${suite}.${name}.old_driver COMMAND ${CMAKE_COMMAND} -E env
      CAIRN_SIM_VERSION=12000 CAIRN_SIM_SAME_REGISTERED_ADDRESS=0 $<TARGET_FILE:${program}>)
  endif()
endfunction()

add_buffer_test(host blocks GPU OLD_DRIVER)
add_buffer_test(host order GPU OLD_DRIVER)
add_buffer_test(host threads GPU OLD_DRIVER LABELS threads)
add_buffer_test(host advice GPU OLD_DRIVER)
add_buffer_test(host register GPU LABELS threads LINK cairn_objects)
add_buffer_test(host life GPU)
add_buffer_test(host limits)
add_buffer_test(host devices)
add_buffer_test(host fault SOURCES ../pool/fault_sweep.c
                LINK cairn_objects cairn_sim test_host_memory)
