# The gateway as a module of a mock host, which needs no Octave and runs under sanitizers. Like
# MATLAB, that host does not link cairn itself.
set(gateway ${PROJECT_SOURCE_DIR}/bindings/mex)
add_library(mock_gateway MODULE ${gateway}/cairn_mex.c ${gateway}/buffers.c)
target_include_directories(mock_gateway PRIVATE .)
target_link_libraries(mock_gateway PRIVATE cairn)
target_link_options(mock_gateway PRIVATE LINKER:--wrap=malloc,--wrap=tsearch,--wrap=getentropy)

add_executable(mex_gateway_test gateway_test.c host.c)
set_target_properties(mex_gateway_test PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(mex_gateway_test PRIVATE GATEWAY_PATH="$<TARGET_FILE:mock_gateway>")
target_link_libraries(mex_gateway_test PRIVATE driver_harness)
add_dependencies(mex_gateway_test mock_gateway)
cairn_add_test(mex.gateway GPU COMMAND mex_gateway_test)

if(TARGET cairn_mex_for_octave)
  set(octave ${CAIRN_OCTAVE} --quiet --norc --no-history
    --path ${gateway} --path ${PROJECT_BINARY_DIR}/bindings/mex)
  cairn_add_test(mex.octave GPU COMMAND ${octave} ${CMAKE_CURRENT_SOURCE_DIR}/buffer_test.m)
  cairn_add_test(examples.mex_pinned GPU COMMAND ${octave}
    --path ${PROJECT_BINARY_DIR}/examples/mex_pinned
    ${PROJECT_SOURCE_DIR}/examples/mex_pinned/mex_pinned.m)
elseif(NOT CAIRN_SANITIZE)
  cairn_add_skipped_test(mex.octave "no Octave with mkoctfile" gpu)
  cairn_add_skipped_test(examples.mex_pinned "no Octave with mkoctfile" gpu)
endif()
