/* One of two libraries that define the same function, and pass the call on to the next. */
#include <dlfcn.h>
#include <stdio.h>

// NOLINTNEXTLINE(misc-use-internal-linkage): it is found by name
void cuLayered(int depth) {
    void (*next)(int depth) = dlsym(RTLD_NEXT, "cuLayered");
    printf(" %s", LAYER);
    if (next && depth > 0) {
        next(depth - 1);
    }
}
