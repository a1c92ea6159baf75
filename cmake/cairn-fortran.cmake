# Where Fortran is enabled, defines cairn::fortran: the module, built from its sources in `folder`
# by the project's own compiler, and only if something links it.
function(cairn_add_fortran_module folder)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET cairn::fortran)
    return()
  endif()
  get_filename_component(source "${folder}/cairn.F90" ABSOLUTE)
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/cairn_modules")
  add_library(cairn_fortran STATIC EXCLUDE_FROM_ALL "${source}")
  set_target_properties(cairn_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${modules}" POSITION_INDEPENDENT_CODE ON)
  target_include_directories(cairn_fortran INTERFACE "${modules}")
  target_link_libraries(cairn_fortran PUBLIC cairn::cairn)
  add_library(cairn::fortran ALIAS cairn_fortran)
endfunction()
