# `bench` measures, and `bench_programs` only builds. Neither is part of `all`.
#
# A family of cases is a folder that builds one worker program for each subject, and names them
# with add_worker. The runner learns of them from a manifest.

include(find_peers.cmake)
if(CAIRN_BENCH_PYTHON AND CAIRN_BENCH_CUDA_INCLUDE)
  include(CheckLanguage)
  check_language(CXX)
  if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    set(can_build TRUE)
  endif()
endif()
if(NOT can_build OR NOT cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
  foreach(target bench bench_programs)
    add_custom_target(${target} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E echo
        "The benchmarks need a C++20 compiler, python3 and the CUDA toolkit, and were configured"
        "without one of them. CUDAToolkit_ROOT names a toolkit."
      COMMAND ${CMAKE_COMMAND} -E false)
  endforeach()
  return()
endif()

set(CMAKE_CXX_STANDARD 20)
# Some peers live in headers, and are compiled at their best whatever the build type.
add_compile_options(-O3 -g1)
add_compile_definitions(NDEBUG)
# A peer's libraries find each other only if the program loads them all.
add_link_options(LINKER:--no-as-needed)

add_library(bench_harness STATIC EXCLUDE_FROM_ALL harness/gpu.cpp harness/worker.cpp)
target_include_directories(bench_harness PUBLIC .)
target_include_directories(bench_harness SYSTEM PUBLIC ${CAIRN_BENCH_CUDA_INCLUDE})
target_link_libraries(bench_harness PUBLIC cairn Threads::Threads)
add_custom_target(bench_programs)

function(add_bench_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE bench_harness)
  add_dependencies(bench_programs ${target})
endfunction()

function(add_manifest_line)
  list(JOIN ARGN "\t" line)
  set_property(TARGET bench_programs APPEND_STRING PROPERTY MANIFEST "${line}\n")
endfunction()

# Further arguments are settings for the worker's environment, as NAME=VALUE.
function(add_worker subject target)
  add_manifest_line(built ${subject} env ${ARGN} $<TARGET_FILE:${target}>)
endfunction()

# Further arguments are the subjects.
function(report_missing reason)
  foreach(subject IN LISTS ARGN)
    add_manifest_line(missing ${subject} "when the build was configured, ${reason}")
  endforeach()
endfunction()

macro(use_nvcc_for_benchmarks)
  # These two are for host compilers. nvcc optimises kernels fully whatever the build type.
  get_directory_property(options COMPILE_OPTIONS)
  list(REMOVE_ITEM options -O3 -g1)
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

  # Built away from the GPU, the program still has code made for the card of the published figures.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  if(cairn_native_architectures)
    set(CMAKE_CUDA_ARCHITECTURES ${cairn_native_architectures})
  endif()
endmacro()

# They run in this order. The many small cases come last, where a run that is cut short loses least.
foreach(family pool heap host containers deep octree openacc mpi run trace report torch python
               check driver calls)
  add_subdirectory(${family} EXCLUDE_FROM_ALL)
endforeach()

get_target_property(manifest bench_programs MANIFEST)
file(GENERATE OUTPUT workers.tsv CONTENT "${manifest}")
add_custom_target(bench VERBATIM USES_TERMINAL
  COMMAND ${CAIRN_BENCH_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
    ${CMAKE_CURRENT_BINARY_DIR}/workers.tsv ${PROJECT_BINARY_DIR}/bench.tsv
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_dependencies(bench bench_programs)
