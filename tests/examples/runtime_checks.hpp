// Assertions on the results of the CUDA runtime's calls and of cairn's.
#ifndef CAIRN_TESTS_RUNTIME_CHECKS_HPP
#define CAIRN_TESTS_RUNTIME_CHECKS_HPP

#include "check.h"

#include <cairn.h>

#define CUDA(call) CHECK_EQ(call, 0)
#define OK(call)                                                                                   \
    ((call) == CAIRN_OK ? (void)0                                                                  \
                        : fail_test(__FILE__, __LINE__, "%s: %s", #call, cairn_last_error()))

#endif
