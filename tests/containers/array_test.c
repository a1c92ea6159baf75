/* Pitched arrays from the host. */
#include "containers.h"

#include <stdlib.h>
#include <string.h>

static size_t attribute(int which) {
    int value = 0;
    CHECK_GPU(gpu.device_attribute(&value, which, 0));
    return (size_t)value;
}

static void check_shape(cairn_array array) {
    CHECK_EQ((uintptr_t)array.data % attribute(DRV_ATTRIBUTE_TEXTURE_ALIGNMENT), 0);
    CHECK_EQ(array.pitch % attribute(DRV_ATTRIBUTE_TEXTURE_ALIGNMENT), 0);
    CHECK_EQ(array.pitch % attribute(DRV_ATTRIBUTE_PITCH_ALIGNMENT), 0);
    CHECK_LE(array.width * array.element_size, array.pitch);
    CHECK_LE(array.pitch, array.width * array.element_size + 511);
    CHECK_EQ(info_of(array.data).size, array.pitch * array.height * array.depth);
}

/* Writes one way and reads the other. The row pointers run backwards through the flat array. */
static void check_copies(cairn_array array, uint64_t seed) {
    const size_t row_bytes = array.width * array.element_size;
    const size_t count = array.height * array.depth;
    unsigned char *flat = new_noise(row_bytes * count, seed);
    unsigned char *backwards = new_noise(row_bytes * count, 0);
    void **rows = (void **)malloc(count * sizeof *rows);
    CHECK(rows);
    for (size_t i = 0; i < count; i++) {
        rows[i] = backwards + (count - 1 - i) * row_bytes;
    }
    CHECK_OK(cairn_array_write(array, flat, NULL));
    const size_t x = array.width - 1;
    const size_t y = array.height / 2;
    const size_t z = array.depth - 1;
    CHECK(holds_bytes(cairn_array_at(array, x, y, z),
                      flat + ((z * array.height + y) * array.width + x) * array.element_size,
                      array.element_size, NULL));
    CHECK_OK(cairn_array_read_rows(array, rows, NULL));
    for (size_t i = 0; i < count; i++) {
        CHECK(memcmp(rows[i], flat + i * row_bytes, row_bytes) == 0);
        memset(rows[i], (int)i, row_bytes);
    }
    CHECK_OK(cairn_array_write_rows(array, (const void *const *)rows, NULL));
    CHECK_OK(cairn_array_read(array, flat, NULL));
    for (size_t i = 0; i < count; i++) {
        CHECK(memcmp(rows[i], flat + i * row_bytes, row_bytes) == 0);
    }
    free((void *)rows);
    free(backwards);
    free(flat);
}

static void arrays_of_many_shapes_suit_textures_and_make_the_round_trip(void) {
    start_gpu();
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        const size_t element = 1 + next_random(&seed) % 16;
        const size_t width = random_size(&seed, 1, 700);
        const size_t height = random_size(&seed, 1, 100);
        const size_t depth = round % 2 ? random_size(&seed, 1, 10) : 1;
        void *spoiler = TAKE(default_pool(0), 256, NULL); /* of the next block's alignment */
        cairn_array array;
        CHECK_OK(round % 2 ? cairn_array_alloc_3d(&array, element, width, height, depth, NULL)
                           : cairn_array_alloc_2d(&array, element, width, height, NULL));
        CHECK(array.width == width && array.height == height && array.depth == depth);
        check_shape(array);
        check_copies(array, seed);
        CHECK_OK(cairn_array_free(array, NULL));
        CHECK_OK(cairn_free(spoiler, NULL));
    }
    check_all_is_returned();
}

static void an_empty_array_is_fine_and_an_impossible_one_is_refused(void) {
    start_gpu();
    cairn_array array;
    CHECK_OK(cairn_array_alloc_3d(&array, 4, 10, 0, 10, NULL));
    CHECK(!array.data);
    CHECK_OK(cairn_array_write(array, NULL, NULL));
    CHECK_OK(cairn_array_read_rows(array, NULL, NULL));
    CHECK_OK(cairn_array_free(array, NULL));

    const size_t huge = (size_t)1 << 32;
    CHECK_REFUSED(cairn_array_alloc_2d(NULL, 4, 1, 1, NULL), CAIRN_BAD_ARGUMENT, "NULL");
    CHECK_REFUSED(cairn_array_alloc_2d(&array, 0, 1, 1, NULL), CAIRN_BAD_ARGUMENT, "element size");
    CHECK_REFUSED(cairn_array_alloc_2d(&array, 1, SIZE_MAX, 1, NULL), CAIRN_BAD_ARGUMENT,
                  "overflow");
    CHECK_REFUSED(cairn_array_alloc_2d(&array, huge, huge, 1, NULL), CAIRN_BAD_ARGUMENT,
                  "overflow");
    CHECK_REFUSED(cairn_array_alloc_2d(&array, 1, huge, huge, NULL), CAIRN_BAD_ARGUMENT,
                  "overflow");
    CHECK_REFUSED(cairn_array_alloc_3d(&array, 1, 1, huge, huge, NULL), CAIRN_BAD_ARGUMENT,
                  "overflow");
    CHECK_REFUSED(cairn_array_alloc_2d(&array, 1, huge, 1000, NULL), CAIRN_OUT_OF_MEMORY, "memory");
    CHECK(!array.data && array.width == 0);
    check_all_is_returned();
}

RUN_TESTS_SHARING_A_GPU(TEST(arrays_of_many_shapes_suit_textures_and_make_the_round_trip),
                        TEST(an_empty_array_is_fine_and_an_impossible_one_is_refused))
