// The second file of override_test.cu's program.
#ifndef WITHOUT_OVERRIDE
#include <cairn/override.h>
#endif

#include "override_forms.hpp"

void allocate_in_other_file(Blocks *blocks) {
    allocate_every_form<<<1, 1>>>(blocks, Blocks::array_length);
}

void free_in_other_file(const Blocks *blocks) {
    free_every_form<<<1, 1>>>(blocks);
}
