/* Vectors from the host. */
#include "containers.h"

#include <stdlib.h>
#include <string.h>

static void elements_of_any_size_are_appended_and_never_move(void) {
    start_gpu();
    const size_t element_sizes[] = {1, 3, 8, 12, 1000, 3 * MIB + 1};
    unsigned char *noise = new_noise(10 * MIB, 1);
    for (size_t i = 0; i < COUNT_OF(element_sizes); i++) {
        const size_t element = element_sizes[i];
        const cairn_vector vector = new_vector(element, 0, 0);
        CHECK_EQ(vector_stats(vector, NULL).held_bytes, 0);
        const void *data = vector_span(vector, NULL).data;
        size_t size = 0;
        for (size_t more = 0; (size + more) * element <= 10 * MIB; more = 3 * more + 1) {
            CHECK_OK(cairn_vector_append(vector, noise + size * element, more, NULL));
            size += more;
            CHECK(vector_span(vector, NULL).data == data);
        }
        check_vector_holds(vector, noise, size, element, NULL);
        CHECK_EQ(vector_stats(vector, NULL).used_bytes, size * element);
        end_vector(vector, NULL);
    }
    free(noise);
    check_all_is_returned();
}

static void sources_and_destinations_may_be_of_any_kind(void) {
    start_gpu();
    enum { SIZE = 1000, KINDS = 3 };
    const cairn_stream stream = new_stream();
    const cairn_vector vector = new_vector(1, 0, 0);
    unsigned char *noise = new_noise((size_t)KINDS * SIZE, 2);
    void *blocks[KINDS];
    CHECK_OK(cairn_alloc(&blocks[0], SIZE, stream));
    CHECK_OK(cairn_alloc_pinned(&blocks[1], SIZE));
    CHECK_OK(cairn_alloc_managed(&blocks[2], SIZE));
    for (size_t i = 0; i < KINDS; i++) {
        CHECK_OK(cairn_copy(blocks[i], noise + i * SIZE, SIZE, stream));
        CHECK_OK(cairn_vector_append(vector, blocks[i], SIZE, stream));
    }
    check_vector_holds(vector, noise, (size_t)KINDS * SIZE, 1, stream);
    for (size_t i = 0; i < KINDS; i++) {
        CHECK_OK(cairn_vector_read(vector, blocks[i], 7, SIZE, stream));
        CHECK(holds_bytes(blocks[i], noise + 7, SIZE, stream));
        CHECK_OK(cairn_free(blocks[i], stream));
    }
    free(noise);
    end_vector(vector, stream);
    end_stream(stream);
    check_all_is_returned();
}

static void resizing_clears_what_it_adds_even_where_elements_were(void) {
    start_gpu();
    const cairn_vector vector = new_vector(4, 0, 0);
    const uint32_t first[] = {1, 2, 3, 4, 5};
    CHECK_OK(cairn_vector_append(vector, first, 5, NULL));
    CHECK_OK(cairn_vector_resize(vector, 2, NULL));
    CHECK_OK(cairn_vector_resize(vector, 6, NULL));
    CHECK_OK(cairn_vector_write(vector, 4, first, 2, NULL));
    check_vector_holds(vector, (uint32_t[]){1, 2, 0, 0, 1, 2}, 6, 4, NULL);
    CHECK_OK(cairn_vector_clear(vector, NULL));
    CHECK_EQ(vector_span(vector, NULL).size, 0);
    CHECK_EQ(vector_stats(vector, NULL).held_bytes, GRANULE);
    end_vector(vector, NULL);
    check_all_is_returned();
}

/* Each change comes after a run of resizes, which has cleared past the size. */
static void what_a_run_of_resizes_cleared_ahead_is_never_relied_on_wrongly(void) {
    start_gpu();
    const cairn_stream slow = new_stream();
    const cairn_stream other = new_stream();
    const cairn_vector vector = new_vector(1, 0, 0);
    CHECK_OK(cairn_vector_resize(vector, 4, slow));
    stall(slow, 20000);
    CHECK_OK(cairn_vector_resize(vector, 5, slow));
    CHECK_OK(cairn_vector_append(vector, "a", 1, other));
    finish(slow);
    check_vector_holds(vector, "\0\0\0\0\0a", 6, 1, other);

    CHECK_OK(cairn_vector_resize(vector, 9, other));
    CHECK_OK(cairn_vector_resize(vector, 10, other));
    CHECK_OK(cairn_vector_append(vector, "bc", 2, other));
    CHECK_OK(cairn_vector_resize(vector, 10, other));
    CHECK_OK(cairn_vector_resize(vector, 12, other));
    CHECK_OK(cairn_vector_write(vector, 11, "d", 1, other));
    CHECK_OK(cairn_vector_resize(vector, 11, other));
    CHECK_OK(cairn_vector_resize(vector, 12, other));
    check_vector_holds(vector, "\0\0\0\0\0a\0\0\0\0\0\0", 12, 1, other);
    end_vector(vector, other);
    end_stream(slow);
    end_stream(other);
    check_all_is_returned();
}

static void reserving_maps_no_more_than_asked_and_shrinking_gives_it_back(void) {
    start_gpu();
    const cairn_vector vector = new_vector(1, 0, 0);
    CHECK_OK(cairn_vector_reserve(vector, GIB, NULL));
    const cairn_container_stats reserved = vector_stats(vector, NULL);
    CHECK(reserved.held_bytes == GIB && reserved.capacity_bytes == GIB && reserved.used_bytes == 0);
    unsigned char *noise = new_noise(MIB, 3);
    CHECK_OK(cairn_vector_append(vector, noise, MIB, NULL));
    CHECK_EQ(vector_stats(vector, NULL).growths, reserved.growths);
    CHECK_OK(cairn_vector_trim(vector, NULL));
    CHECK_LE(vector_stats(vector, NULL).held_bytes, 16 * MIB);
    check_vector_holds(vector, noise, MIB, 1, NULL);
    CHECK_OK(cairn_vector_clear(vector, NULL));
    CHECK_OK(cairn_vector_trim(vector, NULL));
    CHECK_EQ(vector_stats(vector, NULL).held_bytes, 0);
    CHECK_OK(cairn_vector_append(vector, noise, 10, NULL));
    check_vector_holds(vector, noise, 10, 1, NULL);
    free(noise);
    end_vector(vector, NULL);
    check_all_is_returned();
}

/* Whatever a first call sets up, such as pinned memory, may wait for the device. */
static void warm_up_appends(cairn_stream stream) {
    const cairn_vector vector = new_vector(1, 0, 0);
    CHECK_OK(cairn_vector_append(vector, "x", 1, stream));
    CHECK_OK(cairn_vector_resize(vector, 100, stream));
    vector_view(vector, stream);
    CHECK_OK(cairn_vector_clear(vector, stream));
    end_vector(vector, stream);
}

static void calls_are_in_stream_order_and_do_not_wait(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    warm_up_appends(stream);
    const cairn_vector vector = new_vector(4, 0, 0);
    void *source = TAKE(default_pool(0), 4, stream);
    gate held;
    close_gate(&held, stream, PATIENT_MS);
    fill(source, 4, 7, stream);
    uint32_t value = 1;
    CHECK_OK(cairn_vector_append(vector, &value, 1, stream));
    value = 2;
    CHECK_OK(cairn_vector_append(vector, source, 1, stream));
    CHECK_OK(cairn_vector_resize(vector, 4, stream));
    CHECK_OK(cairn_vector_write(vector, 3, &value, 1, stream));
    CHECK_OK(cairn_vector_reserve(vector, 10 * MIB, stream));
    CHECK_EQ(vector_span(vector, stream).size, 4);
    CHECK(open_gate(&held));
    check_vector_holds(vector, (uint32_t[]){1, 7, 0, 2}, 4, 4, stream);

    close_gate(&held, stream, PATIENT_MS);
    vector_view(vector, stream);
    CHECK_OK(cairn_vector_clear(vector, stream));
    CHECK(open_gate(&held));
    CHECK_EQ(vector_span(vector, stream).size, 0);
    CHECK_OK(cairn_free(source, stream));
    end_vector(vector, stream);
    end_stream(stream);
    check_all_is_returned();
}

static void queued_work_outlives_shrinking_and_destroying(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const cairn_vector vector = new_vector(4, 0, 0);
    void *saved = TAKE(default_pool(0), 8, stream);
    CHECK_OK(cairn_vector_resize(vector, 10 * MIB, stream));
    void *last = offset_by(vector_span(vector, stream).data, 40 * MIB - 4);
    stall(stream, 20000);
    fill(last, 4, 5, stream);
    copy(saved, last, 4, stream);
    CHECK_OK(cairn_vector_resize(vector, 1, stream));
    CHECK_OK(cairn_vector_trim(vector, stream));
    CHECK_LE(vector_stats(vector, stream).held_bytes, 16 * MIB);

    void *first = vector_span(vector, stream).data;
    gate held;
    close_gate(&held, stream, PATIENT_MS);
    fill(first, 4, 6, stream);
    copy(offset_by(saved, 4), first, 4, stream);
    CHECK_OK(cairn_vector_destroy(vector, stream));
    end_vector(new_vector(1, 0, 0), CAIRN_PER_THREAD_STREAM);
    CHECK(open_gate(&held));
    CHECK(holds_bytes(saved, (uint32_t[]){5, 6}, 8, stream));
    CHECK_OK(cairn_free(saved, stream));
    end_stream(stream);
    check_all_is_returned();
}

static void a_short_vector_leaves_its_memory_to_the_next_once_its_work_has_run(void) {
    start_gpu();
    const cairn_stream slow = new_stream();
    const cairn_stream other = new_stream();
    const cairn_vector first = new_vector(4, 0, 0);
    CHECK_OK(cairn_vector_resize(first, 2, slow));
    void *data = vector_span(first, slow).data;
    gate held;
    close_gate(&held, slow, PATIENT_MS);
    fill(data, 8, 7, slow);
    CHECK_OK(cairn_vector_destroy(first, slow));
    const cairn_vector early = new_vector(4, 0, 0);
    CHECK(vector_span(early, other).data != data);
    CHECK(open_gate(&held));
    finish(slow);

    const cairn_vector heir = new_vector(1, 0, 0);
    CHECK(vector_span(heir, other).data == data);
    CHECK_OK(cairn_vector_resize(heir, 8, other));
    check_vector_holds(heir, (char[8]){0}, 8, 1, other);
    CHECK(vector_stats(heir, other).growths == 0 && device_info(0).held_bytes == GRANULE);
    end_vector(heir, other);
    end_vector(early, other);
    end_stream(slow);
    end_stream(other);
    check_all_is_returned();
}

static void a_source_may_be_partly_registered(void) {
    start_gpu();
    const cairn_vector vector = new_vector(1, 0, 0);
    unsigned char *noise = new_noise(1000, 5);
    CHECK_OK(cairn_register(noise, 500));
    CHECK_OK(cairn_vector_append(vector, noise, 1000, NULL));
    CHECK_OK(cairn_unregister(noise, 500));
    check_vector_holds(vector, noise, 1000, 1, NULL);
    free(noise);
    end_vector(vector, NULL);
    check_all_is_returned();
}

static void shrinking_on_a_blocking_stream_waits_for_the_legacy_one(void) {
    start_gpu();
    const cairn_stream stream = new_blocking_stream();
    const cairn_vector vector = new_vector(1, 0, 0);
    CHECK_OK(cairn_vector_resize(vector, 4, NULL));
    stall(NULL, 20000);
    fill(vector_span(vector, NULL).data, 4, 5, NULL);
    CHECK_OK(cairn_vector_clear(vector, stream));
    CHECK_OK(cairn_vector_trim(vector, stream));
    CHECK_GPU(gpu.stream_query(NULL));
    end_vector(vector, stream);
    end_stream(stream);
    check_all_is_returned();
}

/* The first append's copy takes long, and nothing orders the second one's stream after it. */
static void appends_on_unrelated_streams_all_count_after_a_view_too(void) {
    start_gpu();
    const size_t size = 16 * MIB;
    const cairn_stream streams[] = {new_stream(), new_stream()};
    const cairn_vector vector = new_vector(1, 0, 0);
    void *source = TAKE(default_pool(0), size, CAIRN_ANY_STREAM);
    vector_view(vector, streams[0]);
    CHECK_OK(cairn_vector_append(vector, source, size, streams[0]));
    CHECK_OK(cairn_vector_append(vector, "x", 1, streams[1]));
    const cairn_vector_span span = vector_span(vector, CAIRN_ANY_STREAM);
    CHECK_EQ(span.size, size + 1);
    CHECK(holds_bytes(offset_by(span.data, size), "x", 1, NULL));
    CHECK_OK(cairn_free(source, NULL));
    end_vector(vector, NULL);
    end_stream(streams[0]);
    end_stream(streams[1]);
    check_all_is_returned();
}

static void a_small_vector_moves_once(void) {
    start_gpu();
    const cairn_vector vector = new_vector(1, 0, 100);
    unsigned char *noise = new_noise(5 * MIB, 4);
    CHECK_EQ(vector_stats(vector, NULL).held_bytes, 0);
    CHECK_OK(cairn_vector_append(vector, noise, 1, NULL));
    const void *small = vector_span(vector, NULL).data;
    CHECK_OK(cairn_vector_append(vector, noise + 1, 99, NULL));
    CHECK(vector_span(vector, NULL).data == small);
    CHECK_EQ(vector_stats(vector, NULL).held_bytes, 100);

    /* From itself, which the move must not pull away. */
    memcpy(noise + 100, noise, 50);
    CHECK_OK(cairn_vector_append(vector, small, 50, NULL));
    const void *large = vector_span(vector, NULL).data;
    CHECK(large != small && info_of(small).kind == CAIRN_KIND_FOREIGN);
    CHECK_OK(cairn_vector_append(vector, noise + 150, 5 * MIB - 150, NULL));
    check_vector_holds(vector, noise, 5 * MIB, 1, NULL);
    CHECK_OK(cairn_vector_resize(vector, 1, NULL));
    CHECK_OK(cairn_vector_trim(vector, NULL));
    CHECK(vector_span(vector, NULL).data == large);
    end_vector(vector, NULL);

    const cairn_vector viewed = new_vector(1, 0, 100);
    CHECK_OK(cairn_vector_append(viewed, noise, 10, NULL));
    CHECK(vector_view(viewed, NULL).data == vector_span(viewed, NULL).data);
    check_vector_holds(viewed, noise, 10, 1, NULL);
    end_vector(viewed, NULL);
    free(noise);
    check_all_is_returned();
}

static void ten_thousand_small_vectors_hold_under_64_mib(void) {
    start_gpu();
    enum { VECTORS = 10000 };
    static cairn_vector vectors[VECTORS];
    const cairn_stream stream = new_stream();
    const size_t free_before = device_free_bytes();
    for (uint64_t i = 0; i < VECTORS; i++) {
        vectors[i] = new_vector(sizeof i, 0, 256);
        CHECK_OK(cairn_vector_append(vectors[i], (uint64_t[]){i, ~i, 3}, 3, stream));
    }
    CHECK_LE(free_before - device_free_bytes(), 8 * MIB);
    for (uint64_t i = 0; i < VECTORS; i++) {
        if (i % 16 == 0) {
            check_vector_holds(vectors[i], (uint64_t[]){i, ~i, 3}, 3, sizeof i, stream);
        }
        CHECK_OK(cairn_vector_destroy(vectors[i], stream));
    }
    end_stream(stream);
    check_all_is_returned();
}

static void a_limit_is_exact(void) {
    start_gpu();
    const cairn_vector vector = new_vector(12, 1000, 0);
    CHECK_EQ(vector_stats(vector, NULL).most_bytes, 996);
    CHECK_OK(cairn_vector_resize(vector, 83, NULL));
    CHECK_REFUSED(cairn_vector_append(vector, "twelve bytes", 1, NULL), CAIRN_OUT_OF_MEMORY,
                  "limit");
    CHECK_REFUSED(cairn_vector_reserve(vector, 84, NULL), CAIRN_OUT_OF_MEMORY, "limit");
    CHECK_EQ(vector_span(vector, NULL).size, 83);
    end_vector(vector, NULL);
    check_all_is_returned();
}

static void a_capture_takes_views_and_clears_and_refuses_the_rest(void) {
    start_gpu();
    const cairn_stream stream = new_stream();
    const cairn_vector vector = new_vector(1, 0, 0);
    size_t size = 0;
    CHECK_OK(cairn_vector_append(vector, "abc", 3, stream));
    finish(stream);
    begin_capture(stream);
    CHECK_EQ(vector_span(vector, stream).size, 3);
    CHECK_REFUSED(cairn_vector_append(vector, "d", 1, stream), CAIRN_UNSUPPORTED, "capture");
    CHECK_REFUSED(cairn_vector_resize(vector, 1, stream), CAIRN_UNSUPPORTED, "capture");
    CHECK_REFUSED(cairn_vector_trim(vector, stream), CAIRN_UNSUPPORTED, "capture");
    CHECK_REFUSED(cairn_vector_destroy(vector, stream), CAIRN_UNSUPPORTED, "capture");
    CHECK_OK(cairn_vector_reserve(vector, 10 * MIB, stream));
    CHECK_OK(cairn_vector_clear(vector, stream));
    vector_view(vector, stream);
    CHECK_REFUSED(cairn_vector_get_size(vector, &size, stream), CAIRN_UNSUPPORTED, "capture");
    const replay clearing = end_capture(stream);

    check_vector_holds(vector, "abc", 3, 1, stream);
    for (int round = 0; round < 2; round++) {
        launch(clearing, stream);
        CHECK_OK(cairn_vector_append(vector, "de", 2, stream));
        check_vector_holds(vector, "de", 2, 1, stream);
    }
    destroy_replay(clearing);
    end_vector(vector, stream);
    end_stream(stream);
    check_all_is_returned();
}

static void an_append_on_another_stream_follows_a_shrinking_resize(void) {
    start_gpu();
    const cairn_stream late = new_stream();
    const cairn_stream prompt = new_stream();
    const cairn_vector vector = new_vector(1, 0, 0);
    CHECK_OK(cairn_vector_append(vector, "one", 3, late));
    stall(late, 20000);
    CHECK_OK(cairn_vector_append(vector, "old", 3, late));
    CHECK_OK(cairn_vector_resize(vector, 3, late));
    CHECK_OK(cairn_vector_append(vector, "new", 3, prompt));
    finish(prompt);
    finish(late);
    check_vector_holds(vector, "onenew", 6, 1, prompt);
    end_vector(vector, prompt);
    end_stream(late);
    end_stream(prompt);
    check_all_is_returned();
}

RUN_TESTS_SHARING_A_GPU(TEST(elements_of_any_size_are_appended_and_never_move),
                        TEST(sources_and_destinations_may_be_of_any_kind),
                        TEST(resizing_clears_what_it_adds_even_where_elements_were),
                        TEST(what_a_run_of_resizes_cleared_ahead_is_never_relied_on_wrongly),
                        TEST(reserving_maps_no_more_than_asked_and_shrinking_gives_it_back),
                        TEST(calls_are_in_stream_order_and_do_not_wait),
                        TEST(queued_work_outlives_shrinking_and_destroying),
                        TEST(a_short_vector_leaves_its_memory_to_the_next_once_its_work_has_run),
                        TEST(a_source_may_be_partly_registered),
                        TEST(shrinking_on_a_blocking_stream_waits_for_the_legacy_one),
                        TEST(appends_on_unrelated_streams_all_count_after_a_view_too),
                        TEST(a_small_vector_moves_once),
                        TEST(ten_thousand_small_vectors_hold_under_64_mib), TEST(a_limit_is_exact),
                        TEST(a_capture_takes_views_and_clears_and_refuses_the_rest),
                        TEST(an_append_on_another_stream_follows_a_shrinking_resize))
