# The model runs none of the library's code, so sanitizers have nothing to add.
if(CAIRN_SANITIZE)
  return()
endif()

# model_case(NAME holds|fails MACRO...). heap.pml says how to read the scripts.
function(model_case name)
  cairn_add_test(model.${name} LABELS model
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/model_test.sh ${ARGN})
endfunction()

model_case(crowded_line holds FIRST=1 SECOND=1 THIRD=2)
model_case(impatient_at_a_line holds IMPATIENT FIRST=1414 SECOND=14224)
model_case(reserving_while_the_class_changes holds SCARCE SETUP=114 FIRST=1 SECOND=1 THIRD=42)
model_case(three_at_a_listed_page holds SETUP=114 FIRST=1 SECOND=4 THIRD=2)
model_case(reserving_while_the_page_is_reused holds SETUP=114 FIRST=114 SECOND=42244)
model_case(tight holds SETUP=13 FIRST=1 SECOND=42 THIRD=4)
model_case(sweep_against_frees holds SLOTS=3 SETUP=111 FIRST=41 SECOND=3 THIRD=41)
model_case(run_against_slots holds PAGES=2 FIRST=14 SECOND=34 THIRD=2)
model_case(two_pages holds PAGES=2 SETUP=1122 FIRST=4413 SECOND=4424)
model_case(easing holds NOTICES=2 SETUP=134 FIRST=141 SECOND=2413)
model_case(no_false_failure holds MUST_SERVE IMPATIENT FIRST=1 SECOND=1)

# The checks can fail: each of these leaves out one thing that the protocol needs.
model_case(broken.retire fails BREAK_RETIRE_BY_COMPARING SETUP=11 FIRST=414 SECOND=424)
model_case(broken.open fails BREAK_OPEN_BY_ADDING SETUP=114 FIRST=1 SECOND=424)
model_case(broken.reserve fails BREAK_RESERVE_CHECKS_CLASS SETUP=114 FIRST=1 SECOND=4224)
model_case(broken.unlist fails BREAK_LOOK_AFTER_UNLISTING SETUP=114 FIRST=1 SECOND=4)
model_case(broken.refill fails BREAK_REFILL_READS_STRAIN FIRST=1 SECOND=3)
model_case(broken.sweep fails BREAK_SWEEP_LISTS SLOTS=3 SETUP=111 FIRST=4 SECOND=3)
model_case(broken.run fails BREAK_UNDO_ONLY_OWN_PAGES PAGES=2 FIRST=1 SECOND=3)
model_case(broken.unlock fails BREAK_UNLOCK SETUP=134 FIRST=1 SECOND=111)
model_case(broken.ease fails BREAK_EASE_NOTICES_FIRST SETUP=134 FIRST=1 SECOND=13)
model_case(broken.await fails BREAK_AWAIT_REFILLS MUST_SERVE IMPATIENT FIRST=1 SECOND=1)
