add_library(test_partner STATIC partner.c)
target_link_libraries(test_partner PUBLIC test_pools)

set(fixture test_partner test_pools)
cairn_add_suite_test(pool GPU)
cairn_add_suite_test(processes LABELS threads)
cairn_add_gpu_test(share.processes share_processes_test
  an_importer_sees_the_block_and_nothing_else an_import_outlives_a_killed_exporter)
cairn_add_suite_test(threads GPU LABELS threads)
cairn_add_suite_test(misuse)
cairn_add_suite_test(desk LABELS threads LINK cairn_objects)
cairn_add_suite_test(launchers LINK cairn ${CMAKE_DL_LIBS})
add_library(mpi_namesake MODULE mpi_namesake.c)
add_dependencies(share_launchers_test mpi_namesake)
target_compile_definitions(share_launchers_test PRIVATE MPI_NAMESAKE="$<TARGET_FILE:mpi_namesake>")
cairn_add_suite_test(trace LINK test_trace cairn)
cairn_add_suite_test(fault SOURCES ../pool/fault_sweep.c LINK cairn_static cairn_sim test_host_memory)

# This needs clang.
add_executable(arrivals_fuzz EXCLUDE_FROM_ALL arrivals_fuzz.c ${PROJECT_SOURCE_DIR}/src/base/error.c
  ${PROJECT_SOURCE_DIR}/src/share/answer.c ${PROJECT_SOURCE_DIR}/src/share/ticket.c)
target_include_directories(arrivals_fuzz
  PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(arrivals_fuzz PRIVATE test_check)
target_compile_options(arrivals_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(arrivals_fuzz PRIVATE -fsanitize=fuzzer)

include(${PROJECT_SOURCE_DIR}/cmake/optional_mpi.cmake)
if(TARGET cairn_mpi)
  add_executable(share_mpi_test mpi_test.c)
  target_link_libraries(share_mpi_test PRIVATE ${fixture} cairn cairn_mpi)

  # Having no path to the simulator, it takes the driver that the loader finds. MPI's folder may hold
  # the real one, so it is a RUNPATH, which yields to LD_LIBRARY_PATH.
  add_executable(share_mpi_program mpi_program.c)
  target_link_libraries(share_mpi_program
    PRIVATE test_check cairn_sim cairn_mpi -Wl,--enable-new-dtags)
  get_filename_component(mpi_libraries ${CAIRN_MPI} DIRECTORY)
  set_target_properties(share_mpi_program PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${mpi_libraries})

  cairn_add_test(share.mpi GPU COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/mpi_test.sh
    ${CAIRN_MPIEXEC} $<TARGET_FILE:mpi_exchange> $<TARGET_FILE:share_mpi_test>
    $<TARGET_FILE:cairn_command> $<TARGET_FILE_DIR:cairn_sim> $<TARGET_FILE:share_mpi_program>)
  set_tests_properties(gpu.share.mpi PROPERTIES SKIP_RETURN_CODE 77)
elseif(NOT CAIRN_SANITIZE)
  cairn_add_skipped_test(share.mpi "no MPI that links")
  cairn_add_skipped_test(gpu.share.mpi "no MPI that links" gpu)
endif()

# NCCL comes with some toolkits, and with PyTorch's wheels. The search is bench/find_peers.cmake's.
find_python_package(CAIRN_NCCL_WHEEL nvidia.nccl include/nccl.h)
set(places ${CAIRN_CUDA_HEADER_DIR}/.. ${CAIRN_NCCL_WHEEL})
find_path(CAIRN_NCCL_INCLUDE nccl.h HINTS ${places} PATH_SUFFIXES include)
find_library(CAIRN_NCCL NAMES nccl libnccl.so.2 NAMES_PER_DIR HINTS ${places} PATH_SUFFIXES lib64 lib)
if(CAIRN_CUDA_HEADER_DIR AND CAIRN_NCCL_INCLUDE AND CAIRN_NCCL)
  add_executable(share_nccl_test nccl_test.c)
  target_include_directories(share_nccl_test
    SYSTEM PRIVATE ${CAIRN_NCCL_INCLUDE} ${CAIRN_CUDA_HEADER_DIR})
  target_link_libraries(share_nccl_test PRIVATE ${fixture} cairn ${CAIRN_NCCL})
  cairn_add_gpu_test(share.nccl share_nccl_test)
else()
  cairn_add_skipped_test(gpu.share.nccl "no NCCL" gpu)
endif()
