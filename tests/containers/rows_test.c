/* Rows from the host. */
#include "containers.h"

#include <stdlib.h>
#include <string.h>

static void equal_rows_lie_one_after_another_and_stay(void) {
    start_gpu();
    enum { LENGTH = 1001, ROW_BYTES = LENGTH * 6, ROWS = 800 };
    const cairn_rows rows = new_rows(6, LENGTH, 0);
    unsigned char *noise = new_noise((size_t)ROWS * ROW_BYTES, 1);
    const void *data = rows_span(rows, NULL).data;
    for (size_t i = 0; i < ROWS; i += 8) {
        CHECK_OK(cairn_rows_append(rows, noise + i * ROW_BYTES, NULL, 8, NULL));
    }
    const cairn_rows_span span = rows_span(rows, NULL);
    CHECK(span.data == data && !span.offsets && span.count == ROWS);
    CHECK(span.row_length == LENGTH && span.element_size == 6);
    CHECK(holds_bytes(data, noise, (size_t)ROWS * ROW_BYTES, NULL));
    CHECK(cairn_row(span, 5) == offset_by(span.data, (size_t)5 * ROW_BYTES));
    CHECK_EQ(cairn_row_length(span, 5), LENGTH);

    unsigned char two[2 * ROW_BYTES];
    size_t offsets[3];
    CHECK_OK(cairn_rows_truncate(rows, 10, NULL));
    CHECK_OK(cairn_rows_read(rows, two, 8, 2, NULL));
    CHECK(memcmp(two, noise + (size_t)8 * ROW_BYTES, sizeof two) == 0);
    CHECK_OK(cairn_rows_read_offsets(rows, offsets, 8, 2, NULL));
    CHECK(offsets[0] == (size_t)8 * LENGTH && offsets[2] == (size_t)10 * LENGTH);
    CHECK_OK(cairn_rows_append_blank(rows, NULL, 3, NULL));
    CHECK_EQ(rows_span(rows, NULL).count, 13);
    CHECK_OK(cairn_rows_trim(rows, NULL));
    CHECK_EQ(rows_stats(rows, NULL).held_bytes, GRANULE);
    free(noise);
    end_rows(rows, NULL);
    check_all_is_returned();
}

static void dirty_the_device(void) {
    void *block = TAKE(default_pool(0), 16 * MIB, NULL);
    fill(block, 16 * MIB, UINT32_MAX, NULL);
    CHECK_OK(cairn_free(block, NULL));
    const cairn_rows rows = new_rows(4, CAIRN_JAGGED, 0);
    CHECK_OK(cairn_rows_append_blank(rows, &(size_t){1}, 1, NULL));
    const cairn_rows_span span = rows_span(rows, NULL);
    fill(span.data, GRANULE, UINT32_MAX, NULL);
    fill((void *)span.offsets, GRANULE, UINT32_MAX, NULL);
    CHECK_OK(cairn_rows_destroy(rows, CAIRN_ANY_STREAM));
}

static void check_round_trip(const size_t *lengths, size_t count, bool one_by_one) {
    dirty_the_device();
    size_t *offsets = calloc(count + 1, sizeof *offsets);
    size_t *found = malloc((count + 1) * sizeof *found);
    CHECK(offsets && found);
    for (size_t i = 0; i < count; i++) {
        offsets[i + 1] = offsets[i] + lengths[i];
    }
    unsigned char *values = new_noise(4 * offsets[count], count);
    unsigned char *row = new_noise(4 * offsets[count], 0);
    const cairn_rows rows = new_rows(4, CAIRN_JAGGED, 0);
    for (size_t i = 0, step = one_by_one ? 1 : count; i < count; i += step) {
        CHECK_OK(cairn_rows_append(rows, values + 4 * offsets[i], lengths + i, step, NULL));
    }

    const cairn_rows_span span = rows_span(rows, NULL);
    CHECK(span.count == count && span.row_length == 0);
    CHECK(holds_bytes(span.offsets, offsets, (count + 1) * sizeof *offsets, NULL));
    CHECK(holds_bytes(span.data, values, 4 * offsets[count], NULL));
    CHECK_OK(cairn_rows_read_offsets(rows, found, 0, count, NULL));
    CHECK(memcmp(found, offsets, (count + 1) * sizeof *offsets) == 0);
    for (size_t i = 0; i < count && i < 10; i++) {
        CHECK_OK(cairn_rows_read(rows, row, i, 1, NULL));
        CHECK(memcmp(row, values + 4 * offsets[i], 4 * lengths[i]) == 0);
    }
    end_rows(rows, NULL);
    free(row);
    free(values);
    free(found);
    free(offsets);
}

static void empty_rows_and_no_rows_survive_dirty_memory(void) {
    start_gpu();
    static const size_t none[1000];
    for (int one_by_one = 0; one_by_one < 2; one_by_one++) {
        check_round_trip((size_t[]){0, 5, 0, 1000, 0}, 5, one_by_one);
        check_round_trip(none, COUNT_OF(none), one_by_one);
        check_round_trip(NULL, 0, one_by_one);
    }
    check_all_is_returned();
}

static void millions_of_jagged_rows_come_in_one_call(void) {
    start_gpu();
    enum { COUNT = 2500000 };
    size_t *lengths = malloc(COUNT * sizeof *lengths);
    CHECK(lengths);
    for (size_t i = 0; i < COUNT; i++) {
        lengths[i] = i % 3;
    }
    check_round_trip(lengths, COUNT, false);
    free(lengths);
    check_all_is_returned();
}

static void jagged_rows_go_on_from_where_they_were_cut(void) {
    start_gpu();
    const cairn_rows rows = new_rows(1, CAIRN_JAGGED, 0);
    CHECK_OK(cairn_rows_append(rows, "abbccc", (size_t[]){1, 2, 3}, 3, NULL));
    CHECK_OK(cairn_rows_truncate(rows, 2, NULL));
    CHECK_OK(cairn_rows_append(rows, "d", &(size_t){1}, 1, NULL));
    cairn_rows_span span = rows_span(rows, NULL);
    CHECK(span.count == 3 && holds_bytes(span.data, "abbd", 4, NULL));
    CHECK(holds_bytes(span.offsets, (size_t[]){0, 1, 3, 4}, 4 * sizeof(size_t), NULL));

    CHECK_OK(cairn_rows_reserve(rows, MIB, 20 * MIB, NULL));
    CHECK_EQ(rows_stats(rows, NULL).held_bytes, 20 * MIB + 8 * MIB + GRANULE);
    CHECK_OK(cairn_rows_clear(rows, NULL));
    CHECK_OK(cairn_rows_trim(rows, NULL));
    CHECK_EQ(rows_stats(rows, NULL).held_bytes, GRANULE);
    span = rows_span(rows, NULL);
    CHECK(span.count == 0 && holds_bytes(span.offsets, &(size_t){0}, sizeof(size_t), NULL));
    end_rows(rows, NULL);
    check_all_is_returned();
}

static void short_appends_do_not_wait(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const cairn_rows rows = new_rows(1, CAIRN_JAGGED, 0);
    CHECK_OK(cairn_rows_reserve(rows, 3, 6, stream));
    gate held;
    close_gate(&held, stream, PATIENT_MS);
    char text[3];
    for (size_t length = 1; length <= 3; length++) {
        CHECK_OK(cairn_rows_append(rows, memset(text, '0' + (int)length, 3), &length, 1, stream));
    }
    CHECK(open_gate(&held));
    const cairn_rows_span span = rows_span(rows, stream);
    CHECK(holds_bytes(span.data, "122333", 6, stream));
    CHECK(holds_bytes(span.offsets, (size_t[]){0, 1, 3, 6}, 4 * sizeof(size_t), stream));
    end_rows(rows, stream);
    end_stream(stream);
    check_all_is_returned();
}

static void cutting_recent_rows_does_not_wait(void) {
    start_gpu();
    enum { COUNT = 200000, RECENT = 65536 };
    const cairn_stream stream = new_stream();
    const cairn_rows rows = new_rows(1, CAIRN_JAGGED, 0);
    static size_t lengths[1000];
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        lengths[i] = 3;
    }
    for (size_t count = 0; count < COUNT; count += COUNT_OF(lengths)) {
        CHECK_OK(cairn_rows_append_blank(rows, lengths, COUNT_OF(lengths), stream));
    }
    gate held;
    close_gate(&held, stream, PATIENT_MS);
    CHECK_OK(cairn_rows_truncate(rows, COUNT - 1, stream));
    CHECK_OK(cairn_rows_truncate(rows, COUNT - RECENT, stream));
    CHECK(open_gate(&held));
    CHECK_EQ(rows_stats(rows, stream).used_bytes, 3 * (COUNT - RECENT));
    end_rows(rows, stream);
    end_stream(stream);
    check_all_is_returned();
}

static void check_append_after_cut(size_t row_length, bool cuts_on_any_stream) {
    const cairn_stream late = new_stream();
    const cairn_stream prompt = new_stream();
    const cairn_rows rows = new_rows(1, row_length, 0);
    const size_t *length = row_length == CAIRN_JAGGED ? &(size_t){3} : NULL;
    CHECK_OK(cairn_rows_append(rows, "one", length, 1, late));
    stall(late, 20000);
    CHECK_OK(cairn_rows_append(rows, "old", length, 1, late));
    CHECK_OK(cairn_rows_truncate(rows, 1, cuts_on_any_stream ? CAIRN_ANY_STREAM : late));
    CHECK_OK(cairn_rows_append(rows, "new", length, 1, prompt));
    finish(prompt);
    finish(late);
    CHECK(holds_bytes(rows_span(rows, prompt).data, "onenew", 6, prompt));
    end_rows(rows, prompt);
    end_stream(late);
    end_stream(prompt);
}

static void an_append_on_another_stream_follows_a_cut(void) {
    start_gpu();
    for (int on_any = 0; on_any < 2; on_any++) {
        check_append_after_cut(CAIRN_JAGGED, on_any);
        check_append_after_cut(3, on_any);
    }
    check_all_is_returned();
}

static void cuts_near_and_far_agree_with_a_model(void) {
    start_gpu();
    enum { MOST_AT_ONCE = 150000, STEPS = 60 };
    size_t *offsets = calloc((STEPS * MOST_AT_ONCE) + 1, sizeof *offsets);
    size_t *lengths = malloc(MOST_AT_ONCE * sizeof *lengths);
    CHECK(offsets && lengths);
    const cairn_rows rows = new_rows(1, CAIRN_JAGGED, 0);
    uint64_t seed = 1;
    for (size_t step = 0, count = 0; step < STEPS; step++) {
        const size_t added = random_size(&seed, step % 2 ? 1 : MOST_AT_ONCE / 4, MOST_AT_ONCE);
        for (size_t i = 0; i < added; i++, count++) {
            lengths[i] = next_random(&seed) % 4;
            offsets[count + 1] = offsets[count] + lengths[i];
        }
        CHECK_OK(cairn_rows_append_blank(rows, lengths, added, NULL));
        CHECK_OK(cairn_rows_check(rows, NULL));
        count -= step % 3 ? random_size(&seed, 1, count) : next_random(&seed) % (count + 1);
        CHECK_OK(cairn_rows_truncate(rows, count, NULL));
        CHECK_EQ(rows_stats(rows, NULL).used_bytes, offsets[count]);
    }
    end_rows(rows, NULL);
    free(lengths);
    free(offsets);
    check_all_is_returned();
}

/* The offsets pass through a block from malloc, which tends to be the one that was last freed. */
static void offsets_survive_a_registration_that_covers_the_hosts_heap(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const cairn_rows rows = new_rows(1, CAIRN_JAGGED, 0);
    CHECK_OK(cairn_rows_reserve(rows, 2, 3, stream));
    void *block = malloc(sizeof(size_t));
    void *volatile page = (void *)((uintptr_t)block / (4 * KIB) * (4 * KIB));
    CHECK_OK(cairn_register(page, 4 * KIB));
    stall(stream, 20000);
    free(block);
    for (size_t length = 1; length <= 2; length++) {
        CHECK_OK(cairn_rows_append_blank(rows, &length, 1, stream));
    }
    CHECK_OK(cairn_unregister(page, 4 * KIB));
    CHECK(holds_bytes(rows_span(rows, stream).offsets, (size_t[]){0, 1, 3}, 3 * sizeof(size_t),
                      stream));
    end_rows(rows, stream);
    end_stream(stream);
    check_all_is_returned();
}

RUN_TESTS_SHARING_A_GPU(TEST(equal_rows_lie_one_after_another_and_stay),
                        TEST(empty_rows_and_no_rows_survive_dirty_memory),
                        TEST(millions_of_jagged_rows_come_in_one_call),
                        TEST(jagged_rows_go_on_from_where_they_were_cut),
                        TEST(short_appends_do_not_wait), TEST(cutting_recent_rows_does_not_wait),
                        TEST(an_append_on_another_stream_follows_a_cut),
                        TEST(cuts_near_and_far_agree_with_a_model),
                        TEST(offsets_survive_a_registration_that_covers_the_hosts_heap))
