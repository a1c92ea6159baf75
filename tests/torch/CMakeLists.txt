set(pytest sh ${PROJECT_SOURCE_DIR}/tests/python/pytest.sh ${CAIRN_PYTHON}
  ${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/bench/torch none)

find_python_package(CAIRN_XDIST xdist plugin.py)
if(TARGET cairn_python AND CAIRN_BENCH_TORCH AND CAIRN_XDIST)
  if(NOT CAIRN_BENCH_CUPY)
    cairn_add_skipped_test(gpu.torch.with_cupy "no CuPy" gpu)
    set(chosen -k "not cupy")
  endif()
  # The slow tests each get a process, so PyTorch's own threads and workers would be in the way.
  set(on_gpu env OMP_NUM_THREADS=1 TORCHINDUCTOR_COMPILE_THREADS=1
    XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache ${pytest})
  cairn_add_gpu_test(torch.features
    ${on_gpu} -p xdist.plugin -n 14 ${chosen} ${CMAKE_CURRENT_SOURCE_DIR}/gpu)
  cairn_add_gpu_test(torch.full_device ${on_gpu} ${CMAKE_CURRENT_SOURCE_DIR}/gpu/full_device.py)
  cairn_run_alone_on_gpu(torch.full_device)
  set_tests_properties(gpu.torch.features PROPERTIES COST 100) # long tests start first
else()
  cairn_add_skipped_test(gpu.torch "no PyTorch, pytest-xdist or headers for Python" gpu)
endif()

# The rest need only PyTorch's c10 headers and libraries. CAIRN_TORCH, in CMake or the environment,
# names a folder that has them; the default is an installed PyTorch.
find_path(CAIRN_TORCH lib/libc10_cuda.so PATHS ENV CAIRN_TORCH ${CAIRN_BENCH_TORCH} NO_DEFAULT_PATH)
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()
# The test is part of `all`, which another release of PyTorch, or GCC 11, must not break.
if(EXISTS ${CAIRN_TORCH}/include/torch/headeronly/version.h)
  file(STRINGS ${CAIRN_TORCH}/include/torch/headeronly/version.h is_tested_release
    REGEX "define TORCH_VERSION_MINOR 11$")
endif()
if(NOT is_tested_release OR NOT CAIRN_BENCH_CUDA_INCLUDE OR NOT CAIRN_BENCH_CUDART
   OR NOT cxx_std_23 IN_LIST CMAKE_CXX_COMPILE_FEATURES
   OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  cairn_add_skipped_test(torch "no PyTorch 2.11, CUDA toolkit or C++23 compiler")
  return()
endif()

set(package ${PROJECT_SOURCE_DIR}/bindings/python/cairn)
include_directories(SYSTEM ${CAIRN_TORCH}/include ${CAIRN_BENCH_CUDA_INCLUDE})

# The test is C++23 for the fixtures' <stdatomic.h>.
add_executable(torch_allocator_test allocator_test.cpp simulated_runtime.c)
set_target_properties(torch_allocator_test PROPERTIES CXX_STANDARD 23 ENABLE_EXPORTS ON)
target_compile_options(torch_allocator_test PRIVATE -O0 -g1)
target_include_directories(torch_allocator_test PRIVATE ${package})
target_link_libraries(torch_allocator_test PRIVATE test_pools cairn cairn_sim
  ${CAIRN_TORCH}/lib/libc10_cuda.so ${CAIRN_TORCH}/lib/libc10.so ${CAIRN_BENCH_CUDART})
# PyTorch describes a shortage through the real driver wherever it can load NVML. It cannot load this.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/no_nvml/libnvidia-ml.so.1 "")
set_target_properties(torch_allocator_test PROPERTIES BUILD_RPATH ${CMAKE_CURRENT_BINARY_DIR}/no_nvml)
cairn_add_test(torch.allocator COMMAND torch_allocator_test LABELS threads)

# Only the package compiles this. The target tells linters and editors how.
add_library(torch_adapter OBJECT EXCLUDE_FROM_ALL ${package}/torch_allocator/install.cpp)
set_target_properties(torch_adapter PROPERTIES CXX_STANDARD 20)
target_link_libraries(torch_adapter PRIVATE cairn)

if(NOT TARGET cairn_python)
  cairn_add_skipped_test(torch.first_use "no headers for Python")
elseif(NOT CAIRN_SANITIZE)
  cairn_add_test(torch.first_use COMMAND env CAIRN_TORCH=${CAIRN_TORCH} CUDART=${CAIRN_BENCH_CUDART}
    CUDA_INCLUDE=${CAIRN_BENCH_CUDA_INCLUDE} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/first_use_test.py)
endif()
