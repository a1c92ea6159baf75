#include "base/size.h"
#include "check.h"
#include "copy/cache.h"
#include "copy/transfer.h"

#include <string.h>

static size_t up_to(uint64_t *seed, size_t most) {
    return 1 + (next_random(seed) % most);
}

/* Padding is often absent, which is what simplifying looks for. */
static side random_side(uint64_t *seed, const transfer *t) {
    side s = {.base = (char *)(4096 * up_to(seed, 9))};
    s.pitch = t->row_bytes + (up_to(seed, 3) / 3);
    s.slice_pitch = (s.pitch * t->rows) + (up_to(seed, 3) / 3 * up_to(seed, 9));
    return s;
}

static uintptr_t address_of(const transfer *t, const side *s, size_t byte) {
    const size_t row = byte / t->row_bytes;
    return (uintptr_t)s->base + (row / t->rows * s->slice_pitch) + (row % t->rows * s->pitch) +
           (byte % t->row_bytes);
}

static void parts_of_a_simplified_transfer_cover_the_same_bytes(void) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        transfer whole = {
            .row_bytes = up_to(&seed, 5), .rows = up_to(&seed, 4), .slices = up_to(&seed, 4)};
        whole.dst = random_side(&seed, &whole);
        whole.src = random_side(&seed, &whole);
        CHECK_EQ(transfer_check("test", &whole), CAIRN_OK);
        transfer simple = whole;
        transfer_simplify(&simple);
        const size_t size = transfer_size(&whole);
        CHECK_EQ(transfer_is_flat(&simple), side_extent(&whole.dst, &whole) == size &&
                                                side_extent(&whole.src, &whole) == size);
        for (size_t offset = 0; offset < size;) {
            const size_t most = up_to(&seed, size - offset);
            const transfer part = transfer_part(&simple, offset, most);
            CHECK(transfer_size(&part) > 0 && transfer_size(&part) <= most);
            for (size_t i = 0; i < transfer_size(&part); i++, offset++) {
                CHECK_EQ(address_of(&part, &part.dst, i), address_of(&whole, &whole.dst, offset));
                CHECK_EQ(address_of(&part, &part.src, i), address_of(&whole, &whole.src, offset));
            }
        }
    }
}

static void bypassing_the_cache_copies_as_memcpy_does(void) {
    enum { ROOM = 70000 };
    static char from[ROOM];
    static char to[ROOM];
    static char model[ROOM];
    uint64_t seed = 2;
    for (size_t i = 0; i < ROOM; i++) {
        from[i] = (char)next_random(&seed);
    }
    for (int round = 0; round < 500; round++) {
        const size_t size = CACHE_LINE + up_to(&seed, round % 2 ? 200 : ROOM - 400);
        const size_t dst = up_to(&seed, 130);
        const size_t src = up_to(&seed, 130);
        cache_bypass(to + dst, from + src, size);
        cache_finish_bypass();
        cache_hand_over(to + dst, size);
        memcpy(model + dst, from + src, size);
        CHECK(memcmp(to, model, ROOM) == 0);
    }
}

RUN_TESTS(TEST(parts_of_a_simplified_transfer_cover_the_same_bytes),
          TEST(bypassing_the_cache_copies_as_memcpy_does))
