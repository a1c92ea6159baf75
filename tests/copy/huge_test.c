/* One copy of more than 4 GiB. On the host it is mostly one small file, mapped over and over,
 * so only the device needs that much memory: this is for a GPU. */
#include "buffers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WINDOW (64 * MIB)
#define EXTENT (4 * GIB + WINDOW)

/* The first window, the last before 4 GiB and the one after have memory of their own. The others
 * all share one more. */
static const size_t own_windows[] = {0, 4 * GIB - WINDOW, 4 * GIB};

static unsigned char *map_windows(void) {
    unsigned char *host = map_pages(EXTENT, PROT_READ | PROT_WRITE);
    const int file = memfd_create("window", 0);
    CHECK(file >= 0 && ftruncate(file, WINDOW) == 0);
    for (size_t offset = WINDOW; offset < own_windows[1]; offset += WINDOW) {
        CHECK(mmap(host + offset, WINDOW, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED);
    }
    close(file);
    return host;
}

static void a_copy_and_a_fill_pass_4_gib(void) {
    start_gpu();
    unsigned char *host = map_windows();
    const buffer device = new_buffer(DEVICE, EXTENT);
    const buffer wanted = new_buffer(PAGEABLE, WINDOW);
    const buffer found = new_buffer(PAGEABLE, WINDOW);
    for (size_t i = 0; i < COUNT_OF(own_windows); i++) {
        scribble(host + own_windows[i], WINDOW, LOW_NOISE, i);
    }
    CHECK_OK(cairn_fill(device.bytes, 0xee, EXTENT, NULL));
    CHECK_OK(cairn_copy(device.bytes + 1, host + 1, EXTENT - 2, NULL));
    host[0] = host[EXTENT - 1] = 0xee;
    for (size_t i = 0; i < COUNT_OF(own_windows); i++) {
        copy(found.bytes, device.bytes + own_windows[i], WINDOW, NULL);
        finish(NULL);
        CHECK(memcmp(found.bytes, host + own_windows[i], WINDOW) == 0);
        memset(host + own_windows[i], 0xdd, WINDOW);
    }

    CHECK_OK(cairn_copy(host + 1, device.bytes + 1, EXTENT - 2, NULL));
    for (size_t i = 0; i < COUNT_OF(own_windows); i++) {
        scribble(wanted.bytes, WINDOW, LOW_NOISE, i);
        if (i == 0) {
            wanted.bytes[0] = 0xdd;
        } else if (own_windows[i] + WINDOW == EXTENT) {
            wanted.bytes[WINDOW - 1] = 0xdd;
        }
        CHECK(memcmp(host + own_windows[i], wanted.bytes, WINDOW) == 0);
    }
    end_buffer(&found);
    end_buffer(&wanted);
    end_buffer(&device);
    unmap_pages(host, EXTENT);
}

RUN_TESTS(TEST(a_copy_and_a_fill_pass_4_gib))
