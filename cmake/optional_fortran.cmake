# Enables Fortran if there is a compiler; cairn_has_gfortran says whether our own Fortran programs
# can be built with it. Configure with -DCMAKE_Fortran_COMPILER=NOTFOUND to build without them.
#
# They are left out under sanitizers, whose run time would have to be gfortran's. Their tests run
# with its own checks instead.
if(CAIRN_SANITIZE)
  return()
endif()
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU
   AND CMAKE_Fortran_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  set(cairn_has_gfortran TRUE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:Fortran>:-std=f2018;-Wall;-Wextra;$<$<BOOL:${CAIRN_WERROR}>:-Werror>>")
else()
  message(STATUS "No gfortran 12 or later: the Fortran examples and tests are left out")
endif()
