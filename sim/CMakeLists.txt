add_library(cairn_sim SHARED
  advice.c allocation.c call.c capture.c context.c copy.c device.c event.c flat.c graph.c list.c
  lookup.c per_thread.c pitched.c pointer.c protection.c region.c settings.c space.c stream.c
  table.c thread.c transfer.c user_object.c virtual_memory.c work.c
  ${PROJECT_SOURCE_DIR}/src/base/size.c)
set_target_properties(cairn_sim PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Programs that link with it include "sim/exports.h" and "sim/control.h".
target_include_directories(cairn_sim
  PUBLIC ${PROJECT_SOURCE_DIR}/src INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(cairn_sim PRIVATE Threads::Threads)

# LeakSanitizer can crash on thread-local storage that dlopen allocates on demand.
target_compile_options(cairn_sim PRIVATE -ftls-model=initial-exec)

# Worker threads outlive any dlclose, and calls within the library must not be interposed.
target_link_options(cairn_sim PRIVATE
  LINKER:-z,nodelete LINKER:-Bsymbolic LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Its users get an RPATH. A RUNPATH would yield to LD_LIBRARY_PATH, where containers name the real
# driver's folder.
target_link_options(cairn_sim INTERFACE LINKER:--disable-new-dtags)

# Off the loader's path, so that no program mistakes it for the real driver.
install(TARGETS cairn_sim LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/cairn/sim)
