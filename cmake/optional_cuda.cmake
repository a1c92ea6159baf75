# Enables CUDA in the including folder if nvcc works; CMAKE_CUDA_COMPILER then is true.
# Configure with -DCMAKE_CUDA_COMPILER=NOTFOUND to build without it.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra;$<$<BOOL:${CAIRN_WERROR}>:-Werror=all-warnings>>")
endif()
