# Defines cairn::cairn, the shared library, and cairn::cairn_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/cairn-targets.cmake")
