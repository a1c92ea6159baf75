add_library(cairn_run_objects OBJECT
  allocation_hooks.c budget.c captures.c checked.c context_hooks.c copy_hooks.c gate.c home.c
  ipc_hooks.c lookup.c pointer_hooks.c report.c reuse.c room_hooks.c session.c stage.c stock.c
  traced.c)
set_target_properties(cairn_run_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(cairn_run_objects PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cairn_run_objects PUBLIC cairn_objects)

# A sanitizer calls dlsym as it starts, before instrumented code can run.
set_property(SOURCE lookup.c PROPERTY COMPILE_OPTIONS -fno-sanitize=all)

# It has a private copy of the library, apart from any that the program uses.
add_library(cairn_run MODULE)
target_link_libraries(cairn_run PRIVATE cairn_run_objects cairn_objects)
target_link_options(cairn_run PRIVATE LINKER:-Bsymbolic LINKER:--as-needed -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cairn_run PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
