/* Prefetch and advice reach the driver, which can say what it was told. */
#include "buffers.h"

#include <string.h>

#define BLOCK (2 * MIB)

static int range_attribute(int attribute, const void *ptr, size_t size) {
    int value = 0;
    CHECK_GPU(gpu.range_attribute(&value, sizeof value, attribute, (uintptr_t)ptr, size));
    return value;
}

static void check_advice(const void *ptr, size_t size, bool read_mostly, int preferred,
                         int accessed_by) {
    CHECK_EQ(range_attribute(DRV_RANGE_READ_MOSTLY, ptr, size), read_mostly);
    CHECK_EQ(range_attribute(DRV_RANGE_PREFERRED, ptr, size), preferred);
    CHECK_EQ(range_attribute(DRV_RANGE_ACCESSED_BY, ptr, size), accessed_by);
}

static void check_no_advice(const void *ptr, size_t size) {
    check_advice(ptr, size, false, DRV_DEVICE_NONE, DRV_DEVICE_NONE);
}

static void give_all_advice(const void *ptr, size_t size, int device) {
    CHECK_OK(cairn_advise(ptr, size, CAIRN_ADVICE_READ_MOSTLY, 99));
    CHECK_OK(cairn_advise(ptr, size, CAIRN_ADVICE_PREFER, device));
    CHECK_OK(cairn_advise(ptr, size, CAIRN_ADVICE_ACCESSED_BY, device));
}

static const memory_kind managed_kinds[] = {MANAGED, DRIVER_MANAGED};

/* Ours, and the driver's name for it. */
static const int places[][2] = {{0, 0}, {CAIRN_HOST, DRV_DEVICE_HOST}, {CAIRN_CURRENT_DEVICE, 0}};

static void a_prefetch_moves_the_range_and_keeps_its_bytes(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(managed_kinds); i++) {
        const buffer managed = new_buffer(managed_kinds[i], BLOCK);
        memset(managed.bytes, 7, BLOCK);
        for (size_t place = 0; place < COUNT_OF(places); place++) {
            const cairn_stream stream = place == 1 ? CAIRN_ANY_STREAM : NULL;
            CHECK_OK(cairn_prefetch(managed.bytes, BLOCK, places[place][0], stream));
            CHECK_GPU(gpu.context_synchronize());
            CHECK_EQ(range_attribute(DRV_RANGE_LAST_PREFETCH, managed.bytes, BLOCK),
                     places[place][1]);
        }
        CHECK(holds_byte(managed.bytes, BLOCK, 7));
        end_buffer(&managed);
    }
}

static void a_prefetch_does_not_wait(void) {
    start_gpu();
    const buffer managed = new_buffer(MANAGED, BLOCK);
    const cairn_stream stream = new_stream();
    gate held;
    close_gate(&held, stream, PATIENT_MS);
    CHECK_OK(cairn_prefetch(managed.bytes + 1, 100, 0, stream));
    CHECK(open_gate(&held));
    end_stream(stream);
    end_buffer(&managed);
}

static void advice_is_given_and_withdrawn(void) {
    start_gpu();
    for (size_t i = 0; i < COUNT_OF(managed_kinds) * COUNT_OF(places); i++) {
        const buffer managed = new_buffer(managed_kinds[i % 2], BLOCK);
        const int *place = places[i / 2];
        give_all_advice(managed.bytes, BLOCK / 2, place[0]);
        check_advice(managed.bytes, BLOCK / 2, true, place[1], place[1]);
        check_no_advice(managed.bytes + BLOCK / 2, BLOCK / 2);
        CHECK_OK(cairn_advise(managed.bytes, BLOCK / 2, CAIRN_ADVICE_NONE, 99));
        check_no_advice(managed.bytes, BLOCK / 2);
        end_buffer(&managed);
    }
}

static void advice_ends_with_its_block(void) {
    start_gpu();
    const size_t sizes[] = {1000, 256 * KIB, BLOCK};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const size_t size = sizes[i / 2];
        const cairn_pool pool =
            new_pool_with((cairn_pool_options){.kind = CAIRN_KIND_MANAGED, .limit = BLOCK});
        void *first = TAKE(pool, size, NULL);
        void *advised = offset_by(first, size / 2);
        give_all_advice(advised, size / 4, i % 2 ? CAIRN_HOST : 0);
        CHECK_OK(cairn_free(first, i % 2 ? CAIRN_ANY_STREAM : NULL));
        finish(NULL);
        void *blocks[BLOCK / 1000];
        size_t count = 0;
        do {
            blocks[count] = TAKE(pool, size, NULL);
        } while (!overlap(blocks[count++], size, advised, 1));
        check_no_advice(advised, size / 4);
        while (count > 0) {
            CHECK_OK(cairn_free(blocks[--count], NULL));
        }
        end_pool(pool);
    }
}

static void bad_requests_are_refused(void) {
    start_gpu();
    const memory_kind others[] = {PAGEABLE, PINNED, DEVICE, DRIVER_DEVICE};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const buffer other = new_buffer(others[i], KIB);
        CHECK_REFUSED(cairn_prefetch(other.bytes, KIB, 0, NULL), CAIRN_BAD_ARGUMENT, "managed");
        CHECK_REFUSED(cairn_advise(other.bytes, KIB, CAIRN_ADVICE_PREFER, 0), CAIRN_BAD_ARGUMENT,
                      "managed");
        end_buffer(&other);
    }
    const buffer managed = new_buffer(MANAGED, KIB + 1);
    cairn_advice unknown = CAIRN_ADVICE_ACCESSED_BY;
    unknown++;
    CHECK_REFUSED(cairn_advise(managed.bytes, KIB, unknown, 0), CAIRN_BAD_ARGUMENT, "advice");
    CHECK_REFUSED(cairn_prefetch(managed.bytes, KIB, 99, NULL), CAIRN_BAD_ARGUMENT, "device");
    CHECK_REFUSED(cairn_advise(managed.bytes, KIB, CAIRN_ADVICE_PREFER, -3), CAIRN_BAD_ARGUMENT,
                  "device");
    CHECK_REFUSED(cairn_prefetch(managed.bytes, KIB + 2, 0, NULL), CAIRN_BAD_ARGUMENT, "block");
    CHECK_REFUSED(cairn_advise(managed.bytes, KIB + 2, CAIRN_ADVICE_PREFER, 0), CAIRN_BAD_ARGUMENT,
                  "block");
    CHECK_OK(cairn_prefetch(NULL, 0, 0, NULL));
    CHECK_OK(cairn_advise(managed.bytes, 0, CAIRN_ADVICE_PREFER, 0));
    check_no_advice(managed.bytes, KIB);
    end_buffer(&managed);
    CHECK_REFUSED(cairn_advise(managed.bytes, KIB, CAIRN_ADVICE_PREFER, 0), CAIRN_BAD_ARGUMENT,
                  "free");
}

static void hints_leave_a_capture_valid(void) {
    start_gpu();
    const buffer managed = new_buffer(MANAGED, BLOCK);
    const cairn_stream stream = new_stream();
    begin_capture(stream);
    CHECK_OK(cairn_advise(managed.bytes, BLOCK, CAIRN_ADVICE_PREFER, 0));
    CHECK_OK(cairn_prefetch(managed.bytes, BLOCK, 0, stream));
    fill(managed.bytes, BLOCK, 0x07070707, stream);
    const replay captured = end_capture(stream);
    launch(captured, stream);
    end_stream(stream);
    CHECK(holds_byte(managed.bytes, BLOCK, 7));
    check_advice(managed.bytes, BLOCK, false, 0, DRV_DEVICE_NONE);
    destroy_replay(captured);
    end_buffer(&managed);
}

RUN_TESTS_SHARING_A_GPU(TEST(a_prefetch_moves_the_range_and_keeps_its_bytes),
                        TEST(a_prefetch_does_not_wait), TEST(advice_is_given_and_withdrawn),
                        TEST(advice_ends_with_its_block), TEST(bad_requests_are_refused),
                        TEST(hints_leave_a_capture_valid))
