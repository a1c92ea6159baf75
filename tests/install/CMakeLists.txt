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
