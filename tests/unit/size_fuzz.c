/* Whatever reads as a size must print, and read back, as nearly the same size. */
#include "base/size.h"
#include "check.h"

#include <stdlib.h>
#include <string.h>

// NOLINTNEXTLINE(misc-use-internal-linkage): the fuzzer calls it
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    char *text = strndup((const char *)data, length);
    size_t size = 0;
    if (text && size_parse(text, &size) && size < 1024 * GIB * 1024) {
        size_t again = 0;
        CHECK(size_parse(SIZE_TEXT(size), &again));
        CHECK_LE(size_max(size, again) - size_min(size, again), (size / 100) + 1);
    }
    free(text);
    return 0;
}
