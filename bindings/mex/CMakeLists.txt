# The gateway for Octave, where that is installed. Octave cannot load code built with sanitizers,
# which meets a mock host instead (tests/mex).
find_program(CAIRN_OCTAVE octave-cli)
find_program(CAIRN_MKOCTFILE mkoctfile)
if(NOT CAIRN_OCTAVE OR NOT CAIRN_MKOCTFILE OR CAIRN_SANITIZE)
  message(STATUS "No Octave, or sanitizers: the MEX gateway and mex_pinned are left out")
  return()
endif()

# cairn_add_mex(NAME SOURCE...) builds NAME.mex in the current folder, as users would.
function(cairn_add_mex name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
  set(sources ${files})
  list(FILTER sources INCLUDE REGEX "\\.c$")
  add_custom_command(OUTPUT ${name}.mex DEPENDS cairn ${files} VERBATIM
    COMMAND ${CAIRN_MKOCTFILE} --mex -R2018a -o ${name}.mex ${sources}
      -I${PROJECT_SOURCE_DIR}/include -L$<TARGET_FILE_DIR:cairn> -lcairn
      -Wl,-rpath,$<TARGET_FILE_DIR:cairn> -Wall -Wextra $<IF:$<BOOL:${CAIRN_WERROR}>,-Werror,-Wall>)
  add_custom_target(${name}_for_octave ALL DEPENDS ${name}.mex)
endfunction()

cairn_add_mex(cairn_mex cairn_mex.c buffers.c buffers.h)
