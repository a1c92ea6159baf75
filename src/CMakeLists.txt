add_library(cairn_objects OBJECT
  base/error.c base/forever.c base/say.c base/settings.c base/size.c base/spinlock.c
  driver/call.c driver/capture.c driver/context.c driver/driver.c driver/library.c driver/marker.c
  driver/pointer.c
  range/block.c range/index.c range/map.c range/table.c
  trace/call_site.c trace/elf_file.c trace/file.c trace/frame.c trace/label.c trace/ledger.c
  trace/nvtx.c trace/queue.c trace/record.c trace/roster.c trace/transcript.c trace/watch.c
  host/cpus.c host/machine.c host/pages.c host/pin.c host/registration.c host/team.c
  vm/annotation.c vm/growable.c vm/segment.c vm/service.c vm/store.c
  guard/exit.c guard/finding.c guard/pattern.c guard/quarantine.c guard/roll.c
  pool/enclosure.c pool/guarded.c
  pool/alloc.c pool/atlas.c pool/barrier.c pool/check.c pool/cover.c pool/free.c pool/grow.c
  pool/harvest.c pool/homes.c pool/lane.c pool/managed.c pool/move.c pool/realloc.c pool/refill.c
  pool/register.c pool/registry.c pool/release.c pool/shared.c pool/shelf.c pool/shortage.c
  pool/site.c pool/sparing.c pool/upkeep.c pool/watched.c pool/yield.c
  copy/by_cpu.c copy/by_driver.c copy/cache.c copy/calls.c copy/errand.c copy/pipeline.c
  copy/place.c copy/produce.c copy/ring.c copy/route.c copy/transfer.c
  pool/whole.c share/answer.c share/calls.c share/desk.c share/ticket.c
  growth/supply.c
  heap/census.c heap/grow.c heap/image.c heap/life.c heap/upkeep.c
  containers/addresses.c containers/arena.c containers/array.c containers/aside.c
  containers/demand.c containers/flag.c containers/lead.c containers/leftovers.c containers/life.c
  containers/mapping.c containers/once.c containers/post.c containers/recent.c containers/records.c
  containers/room.c containers/rows.c containers/send.c containers/size.c containers/upkeep.c
  containers/vector.c containers/zeros.c
  deep/calls.c deep/carry.c deep/chart.c deep/claim.c deep/compare.c deep/copies.c
  deep/demand.c deep/description.c deep/frontier.c deep/layout.c deep/lookup.c deep/marks.c
  deep/mirror.c deep/nodes.c deep/reach.c deep/render.c deep/scan.c deep/scanner.c deep/schema.c
  deep/scratch.c deep/walk.c)
set_target_properties(cairn_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(cairn_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
include(${PROJECT_SOURCE_DIR}/cmake/optional_nvtx.cmake)
target_link_libraries(cairn_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS} PRIVATE cairn_nvtx)

# deep/calls.c refuses an x86 that cannot count bits. Any that can prefetches for writing, or
# ignores that.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  set_property(SOURCE deep/claim.c deep/compare.c deep/layout.c deep/nodes.c deep/render.c
    PROPERTY COMPILE_OPTIONS -mpopcnt -mprfchw)
  set_property(SOURCE trace/queue.c PROPERTY COMPILE_OPTIONS -mprfchw)
endif()

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE driver/library.c PROPERTY COMPILE_DEFINITIONS
  SIM_FROM_BIN="/${lib_from_bin}/cairn/sim"
  SIM_INSTALLED="${CMAKE_INSTALL_FULL_LIBDIR}/cairn/sim"
  SIM_BUILT="${PROJECT_BINARY_DIR}/sim")

# The driver may call back into us at any time, so the library is never unloaded.
add_library(cairn SHARED $<TARGET_OBJECTS:cairn_objects>)
target_link_options(cairn PRIVATE LINKER:-z,nodelete LINKER:--as-needed -static-libgcc)
set_target_properties(cairn PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${cairn_abi_version}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# One prelinked object, so that our internal names cannot collide with a program's. Its code
# has a section of its own, by which call sites tell our frames from the program's.
# That takes machine code in the usual sections, whatever flags a parent project or packager sets.
target_compile_options(cairn_objects PRIVATE -fno-lto -fno-function-sections)
# Clang's AddressSanitizer needs one flag for the whole program, or it takes each global for two.
add_custom_command(OUTPUT cairn.o
  COMMAND ${CMAKE_LINKER} -r -o cairn.o $<TARGET_OBJECTS:cairn_objects>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=cairn_*
    --keep-global-symbol=___asan_globals_registered
    --rename-section .text=cairn_code --rename-section .text.unlikely=cairn_code cairn.o
  DEPENDS cairn_objects $<TARGET_OBJECTS:cairn_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(cairn_static STATIC cairn.o)
set_target_properties(cairn_static PROPERTIES
  OUTPUT_NAME cairn LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(library cairn cairn_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
