if(TARGET cairn_mex_for_octave)
  cairn_add_mex(acquire acquire.c)
endif()
