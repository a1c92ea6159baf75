#ifndef CAIRN_TESTS_CPP_OTHER_UNIT_HPP
#define CAIRN_TESTS_CPP_OTHER_UNIT_HPP

#include <cairn/cairn.hpp>

// Like the header's own functions, the linker keeps one of it for both files.
__attribute__((noinline)) inline cairn_stream resolve(cairn::stream on = nullptr) {
    return on;
}

cairn_stream default_stream_of_other_unit();

#endif
