// The same tests, with real kernels.
#include "views_test.cpp" // NOLINT(bugprone-suspicious-include)
