# Enables CUDA in the including folder if nvcc works; CMAKE_CUDA_COMPILER then is true.
# Configure with -DCMAKE_CUDA_COMPILER=NOTFOUND to build without it.
#
# Unless CMAKE_CUDA_ARCHITECTURES says otherwise, kernels are built for this machine's GPUs, which
# cairn_native_architectures lists, or without any for the oldest that the heap supports.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75)
    set(cairn_chooses_architectures TRUE)
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  string(REGEX MATCHALL "(7[5-9]|[89][0-9]|[1-9][0-9][0-9])-real" cairn_native_architectures
    "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  if(cairn_chooses_architectures AND cairn_native_architectures)
    set(CMAKE_CUDA_ARCHITECTURES ${cairn_native_architectures})
  endif()
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra;$<$<BOOL:${CAIRN_WERROR}>:-Werror=all-warnings>>")
endif()
