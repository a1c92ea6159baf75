# The tests of the simulator alone use the harness too.
add_library(driver_harness STATIC harness.c)
target_include_directories(driver_harness PUBLIC . ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(driver_harness PRIVATE SIMULATOR_PATH="$<TARGET_FILE:cairn_sim>")
target_link_libraries(driver_harness PUBLIC test_check Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(driver_harness cairn_sim)

add_executable(driver_contract_test
  contract_test.c capture_rules.c context_rules.c copy_rules.c drop_in_rules.c
  host_rules.c memory_rules.c
  pointer_rules.c sharing_rules.c stream_rules.c)
target_link_libraries(driver_contract_test PRIVATE driver_harness)
cairn_add_test(driver.contract COMMAND driver_contract_test GPU)
cairn_run_alone_on_gpu(driver.contract)

find_path(CAIRN_CUDA_HEADER_DIR cudaTypedefs.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES include
  DOC "The folder with cuda.h, which some tests compare cairn with")
if(CAIRN_CUDA_HEADER_DIR)
  file(STRINGS ${CAIRN_CUDA_HEADER_DIR}/cuda.h header_version REGEX "define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" header_version "${header_version}")
  include(CheckLanguage)
  check_language(CXX)
endif()

if(CMAKE_CXX_COMPILER AND header_version GREATER_EQUAL 13000)
  enable_language(CXX)
  add_executable(driver_declarations_test declarations_test.cpp)
  set_target_properties(driver_declarations_test PROPERTIES CXX_STANDARD 17)
  target_include_directories(driver_declarations_test
    PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(driver_declarations_test SYSTEM PRIVATE ${CAIRN_CUDA_HEADER_DIR})
  target_link_libraries(driver_declarations_test PRIVATE test_check)
  cairn_add_test(driver.declarations COMMAND driver_declarations_test)
else()
  cairn_add_skipped_test(driver.declarations "needs the headers of CUDA 13 and a C++ compiler")
endif()
