# The hooks, linked into the test itself, where it can check the stock and fail host allocations.
foreach(name walk room ownership)
  add_executable(run_cache_${name}_test cache_${name}_test.c cache_fixture.c)
  target_link_libraries(run_cache_${name}_test
    PRIVATE cairn_run_objects cairn_objects driver_harness cairn_sim test_host_memory)
  set_target_properties(run_cache_${name}_test PROPERTIES ENABLE_EXPORTS ON)
  cairn_add_test(run.cache_${name} COMMAND run_cache_${name}_test)
endforeach()
cairn_add_test(run.cache_walk.threads LABELS threads
  COMMAND run_cache_walk_test threads_ruin_no_capture_and_outlive_other_contexts)
cairn_add_test(run.cache_room.threads LABELS threads
  COMMAND run_cache_room_test no_thread_is_refused_for_what_another_caches)

# Having no path to the simulator, it takes the driver that the loader finds.
add_executable(run_driver_program driver_program.c)
target_link_libraries(run_driver_program PRIVATE driver_harness cairn_sim)
set_target_properties(run_driver_program PROPERTIES SKIP_BUILD_RPATH ON)

set(command $<TARGET_FILE:cairn_command>)
set(simulator $<TARGET_FILE_DIR:cairn_sim>)
cairn_add_test(run.differential GPU LABELS threads COMMAND
  sh ${CMAKE_CURRENT_SOURCE_DIR}/differential_test.sh ${command} ${simulator}
  $<TARGET_FILE:run_driver_program>)

# This runs the system's shell too.
if(NOT CAIRN_SANITIZE)
  cairn_add_test(run.trace GPU COMMAND
    sh ${CMAKE_CURRENT_SOURCE_DIR}/trace_test.sh ${command} ${simulator}
    $<TARGET_FILE:run_driver_program>)
endif()

# A sanitized drop-in works only in sanitized programs, and this runs the system's.
if(NOT CAIRN_SANITIZE)
  foreach(layer first second)
    add_library(run_${layer}_layer MODULE layer.c)
    target_compile_definitions(run_${layer}_layer PRIVATE LAYER="${layer}")
    target_link_libraries(run_${layer}_layer PRIVATE ${CMAKE_DL_LIBS})
  endforeach()
  add_library(run_namesake MODULE namesake.c)
  target_link_libraries(run_namesake PRIVATE ${CMAKE_DL_LIBS} cairn_sim)
  target_link_options(run_namesake PRIVATE LINKER:--no-as-needed)
  add_executable(run_lookup_program lookup_program.c)
  target_link_libraries(run_lookup_program PRIVATE cairn ${CMAKE_DL_LIBS})
  cairn_add_test(run.command COMMAND
    sh ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh ${command} ${simulator}
    $<TARGET_FILE:run_driver_program> $<TARGET_FILE:run_lookup_program>
    $<TARGET_FILE:run_first_layer> $<TARGET_FILE:run_second_layer> ${PROJECT_BINARY_DIR}
    $<TARGET_FILE:run_namesake>)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/optional_cuda.cmake)
if(NOT CMAKE_CUDA_COMPILER)
  cairn_add_skipped_test(gpu.run.runtime "no nvcc" gpu nvcc)
  return()
endif()

add_executable(run_static_program runtime_program.cu)
add_executable(run_shared_program runtime_program.cu)
set_target_properties(run_shared_program PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
target_compile_options(run_shared_program PRIVATE --default-stream=per-thread)
cairn_add_gpu_test(run.runtime sh ${CMAKE_CURRENT_SOURCE_DIR}/runtime_test.sh ${command}
  $<TARGET_FILE:run_static_program> $<TARGET_FILE:run_shared_program>)
cairn_add_gpu_test(run.frameworks sh ${CMAKE_CURRENT_SOURCE_DIR}/frameworks_test.sh ${command})
set_tests_properties(gpu.run.frameworks PROPERTIES SKIP_RETURN_CODE 77 COST 50)
