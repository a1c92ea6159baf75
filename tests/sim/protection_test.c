/* Both ways of learning a range's protection: by asking the kernel, and by reading its list. */
#include "harness.h"
#include "sim/protection.h"

#include <errno.h>
#include <sys/mman.h>

static bool kernel_is_old;

int __real_ioctl(int file, unsigned long request, void *argument);
// NOLINTNEXTLINE(misc-use-internal-linkage): the linker calls it
int __wrap_ioctl(int file, unsigned long request, void *argument);

int __wrap_ioctl(int file, unsigned long request, void *argument) {
    errno = ENOTTY;
    return kernel_is_old ? -1 : __real_ioctl(file, request, argument);
}

static void every_range_is_judged_by_all_its_pages(void) {
    static const char layout[] = "wwrw-wxwr"; /* writable, readable, inaccessible, unmapped */
    enum { PAGES = sizeof layout - 1 };
    const size_t page = page_size();
    char *pages = create_pages(PAGES * page);
    for (size_t i = 0; i < PAGES; i++) {
        if (layout[i] == 'x') {
            CHECK_EQ(munmap(pages + (i * page), page), 0);
        } else if (layout[i] != 'w') {
            CHECK_EQ(mprotect(pages + (i * page), page, layout[i] == 'r' ? PROT_READ : PROT_NONE),
                     0);
        }
    }
    for (size_t first = 0; first < PAGES; first++) {
        const uintptr_t base = (uintptr_t)pages + (first * page);
        bool readable = true;
        bool writable = true;
        for (size_t last = first; last < PAGES; last++) {
            const size_t before_last = (last - first) * page;
            readable &= layout[last] == 'r' || layout[last] == 'w';
            writable &= layout[last] == 'w';
            CHECK_EQ(protection_allows(base, before_last + 1, false), readable);
            CHECK_EQ(protection_allows(base, before_last + page, true), writable);
        }
    }
    CHECK(!protection_allows(1, 1, false));
    CHECK(!protection_allows(UINTPTR_MAX - 1, 1, false));
}

static void likewise_on_an_old_kernel(void) {
    kernel_is_old = true;
    every_range_is_judged_by_all_its_pages();
}

RUN_TESTS(TEST(every_range_is_judged_by_all_its_pages), TEST(likewise_on_an_old_kernel))
