# A library built with sanitizers needs their run time, and is not one to install.
if(CAIRN_SANITIZE)
  return()
endif()

set(install_test sh ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh
  ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${PROJECT_VERSION})
cairn_add_test(install.files COMMAND ${install_test} files)
foreach(route pkg_config find_package)
  foreach(language C CXX)
    cairn_add_test(install.${route}.${language} COMMAND ${install_test} ${route} ${language})
  endforeach()
endforeach()

cairn_add_test(install.fetch_content
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/fetch_content_test.sh ${PROJECT_SOURCE_DIR})

# add_install_test(NAME POSSIBLE WHAT_IT_NEEDS ROUTE...)
function(add_install_test name possible tool)
  if(possible)
    cairn_add_test(${name} COMMAND ${install_test} ${ARGN})
  else()
    cairn_add_skipped_test(${name} "no ${tool}")
  endif()
endfunction()

if(CAIRN_OCTAVE AND CAIRN_MKOCTFILE)
  set(has_octave TRUE)
endif()
add_install_test(install.find_package.Fortran "${cairn_has_gfortran}" gfortran fortran)
add_install_test(docs.fortran "${cairn_has_gfortran}" gfortran page fortran)
add_install_test(docs.openacc "${CAIRN_HAS_OPENACC}" "offload compiler" page openacc)
cairn_add_test(docs.processes COMMAND ${install_test} page processes)
add_install_test(docs.matlab "${has_octave}" "Octave with mkoctfile" page matlab)

find_program(CAIRN_NVCC_ON_PATH nvcc NO_CMAKE_SYSTEM_PATH)
if(CAIRN_NVCC_ON_PATH AND CMAKE_CUDA_COMPILER)
  set(has_nvcc TRUE)
endif()
add_install_test(docs.cpp "${has_nvcc}" "working nvcc" page cpp)
foreach(compiler g++ clang++)
  find_program(CAIRN_TOOL_${compiler} NAMES ${compiler} ${compiler}-22)
  add_install_test(install.find_package.${compiler} "${CAIRN_TOOL_${compiler}}" ${compiler}
    cpp ${CAIRN_TOOL_${compiler}})
endforeach()
