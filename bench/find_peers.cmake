# Looks for what the benchmarks need, without loading any of it. What is found is cached; what is
# not is looked for again at each configuration.

find_program(CAIRN_BENCH_PYTHON python3)

# The toolkit's parts are found one by one, since toolkits made of wheels lack some of the rest.
find_program(CAIRN_BENCH_NVCC nvcc)
set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
if(CAIRN_BENCH_NVCC)
  get_filename_component(nvcc_file ${CAIRN_BENCH_NVCC} REALPATH)
  get_filename_component(nvcc_toolkit ${nvcc_file}/../.. ABSOLUTE)
  list(APPEND toolkits ${nvcc_toolkit})
endif()
list(APPEND toolkits /usr/local/cuda)
find_path(CAIRN_BENCH_CUDA_INCLUDE cuda.h HINTS ${toolkits} PATH_SUFFIXES include)
find_library(CAIRN_BENCH_CUDART NAMES cudart libcudart.so.13 libcudart.so.12 NAMES_PER_DIR
  HINTS ${toolkits} PATH_SUFFIXES lib64 lib)
find_path(CAIRN_BENCH_CUB_INCLUDE cub/util_allocator.cuh
  HINTS ${CAIRN_BENCH_CUDA_INCLUDE}/cccl ${CAIRN_BENCH_CUDA_INCLUDE})

# Sets `variable` to the folder of an installed Python package, if that holds `file`.
function(find_python_package variable package file)
  if(NOT ${variable} AND CAIRN_BENCH_PYTHON)
    execute_process(
      COMMAND ${CAIRN_BENCH_PYTHON} -c
        "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
      OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    find_path(${variable} ${file} PATHS ${folder} NO_DEFAULT_PATH)
  endif()
endfunction()

find_python_package(CAIRN_BENCH_TORCH torch lib/libc10_cuda.so)
find_python_package(CAIRN_BENCH_RMM librmm lib64/librmm.so)
find_python_package(CAIRN_BENCH_RAPIDS_LOGGER rapids_logger lib64/librapids_logger.so)
