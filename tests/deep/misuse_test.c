/* Bad descriptions, structures and calls are refused by name, and leave nothing behind. */
#include "samples.h"

static void check_copy_refused(const void *root, const cairn_type *type, cairn_deep_way way,
                               const char *words) {
    const uint64_t blocks = stats_of(default_pool(0)).live_blocks;
    void *made = &made;
    CHECK_REFUSED(cairn_deep_copy(&made, root, 1, type, way, NULL), CAIRN_BAD_ARGUMENT, words);
    CHECK(!made);
    CHECK_EQ(stats_of(default_pool(0)).live_blocks, blocks);
}

typedef struct mixed {
    node *one;
    node *several[2];
    node inner;
    wchar_t *wide;
    char *cursor;
    __extension__ __int128 huge;
} mixed;

static void check_fields_refused(const cairn_field *fields, size_t count, const char *words) {
    const cairn_type type = {"mixed", sizeof(mixed), _Alignof(mixed), fields, count};
    check_copy_refused(&(mixed){0}, &type, CAIRN_HOST_TO_DEVICE, words);
    CHECK_MESSAGE("of `mixed`");
}

#define CHECK_FIELDS(words, ...)                                                                   \
    check_fields_refused((cairn_field[]){__VA_ARGS__}, COUNT_OF(((cairn_field[]){__VA_ARGS__})),   \
                         words)

static void inconsistent_fields(void) {
    start_deep();
    CHECK_FIELDS("`one` of `mixed` is inconsistent: its values have another size",
                 CAIRN_POINTER(mixed, one, &series_type));
    CHECK_FIELDS("`inner`", CAIRN_NESTED(mixed, inner, &series_type));
    CHECK_FIELDS("is it an array", CAIRN_POINTER(mixed, several, CAIRN_PLAIN));
    CHECK_FIELDS("not a pointer", CAIRN_FIXED_ARRAY(mixed, several, 2, CAIRN_PLAIN));
    CHECK_FIELDS("single bytes", CAIRN_STRING(mixed, wide));
    CHECK_FIELDS("1, 2, 4 or 8", CAIRN_ARRAY(mixed, one, huge, &node_type));
    CHECK_FIELDS("neither a type nor a size", CAIRN_VOID_POINTER(mixed, one, CAIRN_PLAIN));
    CHECK_FIELDS("start of a cursor", CAIRN_CURSOR(mixed, cursor, wide));
    CHECK_FIELDS("`one` of `mixed` overlaps field `one`", CAIRN_CLEAR(mixed, one),
                 CAIRN_KEEP(mixed, wide), CAIRN_POINTER(mixed, one, &node_type));
    CHECK_FIELDS("needs a callback", CAIRN_WHEN(NULL, CAIRN_CLEAR(mixed, one)));

    const cairn_field good = CAIRN_ARRAY(mixed, one, inner.key, &node_type);
    cairn_field f = good;
    f.offset = SIZE_MAX - 7;
    check_fields_refused(&f, 1, "lies outside");
    f.offset = 4;
    check_fields_refused(&f, 1, "aligned to 8");
    f = good;
    f.sibling_offset = sizeof(mixed) - 4;
    check_fields_refused(&f, 1, "its length lies outside");
    f = good;
    f.element = CAIRN_ELEMENT_STRING;
    check_fields_refused(&f, 1, "have a type");
    f = good;
    f.type = &(cairn_type){0};
    check_fields_refused(&f, 1, "only declared");
    memset(&f.storage, 0x7f, sizeof f.storage);
    check_fields_refused(&f, 1, "unknown");
}

static void inconsistent_types(void) {
    start_deep();
    const node n = {0};
    check_copy_refused(&n, NULL, CAIRN_HOST_TO_DEVICE, "`type` is NULL");
    check_copy_refused(&n, &(cairn_type){0}, CAIRN_HOST_TO_DEVICE, "(unnamed)");
    check_copy_refused(&n, &(cairn_type){"odd", 24, 16, NULL, 0}, CAIRN_HOST_TO_DEVICE,
                       "alignment");
    check_copy_refused(&n, &(cairn_type){"bare", 24, 8, NULL, 1}, CAIRN_HOST_TO_DEVICE,
                       "no fields");

    /* It is refused although no pointer leads to it. */
    const cairn_type bad = {"bad", sizeof(node), 3, NULL, 0};
    const cairn_field field = CAIRN_POINTER(node, left, &bad);
    check_copy_refused(&n, &(cairn_type){"node", sizeof(node), 8, &field, 1}, CAIRN_HOST_TO_DEVICE,
                       "of `bad`");
}

typedef struct lengths {
    double *values;
    int8_t small;
    uint64_t large;
    node *some[2];
    char *start;
    char *end;
} lengths;

CAIRN_TYPE(small_type, lengths, CAIRN_ARRAY(lengths, values, small, CAIRN_PLAIN));
CAIRN_TYPE(large_type, lengths, CAIRN_ARRAY(lengths, values, large, CAIRN_PLAIN),
           CAIRN_STRING(lengths, start), CAIRN_CURSOR(lengths, end, start));

static void bad_lengths_and_pointers(void) {
    start_deep();
    const cairn_deep_way up = CAIRN_HOST_TO_DEVICE;
    double value = 0;
    lengths l = {.values = &value, .small = -3, .large = UINT64_MAX};
    check_copy_refused(&l, &small_type, up,
                       "field `values` of `lengths` has a negative length, -3");
    check_copy_refused(&l, &large_type, up, "field `values` of `lengths` has a length of");
    l.large = ((uint64_t)1 << 61) + 1; /* 8 bytes, once it has wrapped */
    check_copy_refused(&l, &large_type, up, "overflows");
    l = (lengths){.values = (double *)(UINTPTR_MAX - 7), .large = 2};
    check_copy_refused(&l, &large_type, up, "end of the addresses");
    char letters[] = "ab";
    l = (lengths){.start = letters + 1, .end = letters};
    check_copy_refused(&l, &large_type, up, "field `end` of `lengths`");

    cairn_field partly_used = CAIRN_POINTERS(lengths, some, &node_type);
    partly_used.sibling_offset = offsetof(lengths, small);
    partly_used.sibling_size = 1;
    l.small = 3;
    check_copy_refused(&l, &(cairn_type){"lengths", sizeof l, 8, &partly_used, 1}, up,
                       "overflows the field: that has room for 2");

    node *root = new_tree(30000);
    node *leaf = root;
    while (leaf->right) {
        leaf = leaf->right;
    }
    leaf->right = offset_by(root, 4);
    check_copy_refused(root, &node_type, up, "field `right` of `node`");
    CHECK_MESSAGE("misaligned");
    leaf->right = NULL;
    free_tree(root);
}

static void check_leads_nowhere(const void *value, const cairn_type *type, const char *field) {
    void *root = upload(value, type->size);
    for (cairn_deep_way way = CAIRN_DEVICE_TO_HOST; way <= CAIRN_DEVICE_TO_MALLOC; way++) {
        check_copy_refused(root, type, way, field);
        CHECK_MESSAGE("leads nowhere");
    }
    CHECK_OK(cairn_free(root, NULL));
}

static void device_pointers_that_lead_nowhere(void) {
    start_deep();
    const char *left = "field `left` of `node`";
    const char *values = "field `values` of `series`";
    node on_host = {0};
    check_leads_nowhere(&(node){.left = &on_host}, &node_type, left);
    check_leads_nowhere(&(node){.left = (node *)8}, &node_type, left);
    check_copy_refused(&on_host, &node_type, CAIRN_DEVICE_TO_HOST, "the root leads nowhere");

    const cairn_pool pool = new_pool(0);
    void *short_block = TAKE(pool, 16, NULL);
    void *long_block = TAKE(pool, 3 * MIB, NULL);
    void *freed = TAKE(pool, sizeof(node), NULL);
    CHECK_OK(cairn_free(freed, NULL));
    CHECK_OK(cairn_fill(short_block, 1, 16, NULL));
    check_leads_nowhere(&(node){.left = freed}, &node_type, left);
    check_leads_nowhere(&(node){.left = short_block}, &node_type, left);
    check_leads_nowhere(&(series){short_block, 5, 0}, &series_type, values);
    check_leads_nowhere(&(series){long_block, 4 * MIB, 0}, &series_type, values);
    check_leads_nowhere(&(lengths){.start = short_block}, &large_type, "field `start`");
    CHECK_OK(cairn_free(short_block, NULL));
    CHECK_OK(cairn_free(long_block, NULL));
    end_pool(pool);

    drv_address reserved = 0;
    CHECK_GPU(gpu.address_reserve(&reserved, GRANULE, 0, 0, 0));
    check_leads_nowhere(&(node){.left = (node *)reserved}, &node_type, left);
    CHECK_GPU(gpu.address_free(reserved, GRANULE));
}

static void bad_calls(void) {
    start_deep();
    node n = {0};
    node other = {0};
    CHECK_REFUSED(cairn_deep_copy(NULL, &n, 1, &node_type, CAIRN_HOST_TO_DEVICE, NULL),
                  CAIRN_BAD_ARGUMENT, "`copy` is NULL");
    cairn_deep_way no_way;
    memset(&no_way, 0, sizeof no_way);
    check_copy_refused(&n, &node_type, no_way, "`way`");
    void *up = NULL;
    CHECK_REFUSED(cairn_deep_copy(&up, &n, SIZE_MAX, &node_type, CAIRN_HOST_TO_DEVICE, NULL),
                  CAIRN_BAD_ARGUMENT, "the root has a length");

    up = copy_of(&n, &node_type, CAIRN_HOST_TO_DEVICE);
    check_copy_refused(up, &node_type, CAIRN_HOST_TO_DEVICE, "is device memory");
    CHECK_REFUSED(cairn_deep_refresh(up, &other, &node_type, NULL), CAIRN_BAD_ARGUMENT, "neither");
    CHECK_REFUSED(cairn_deep_refresh(NULL, up, &node_type, NULL), CAIRN_BAD_ARGUMENT, "neither");
    CHECK_REFUSED(cairn_deep_free(&n, NULL), CAIRN_BAD_ARGUMENT, "not the root of a live copy");
    CHECK_OK(cairn_deep_free(up, NULL));
    CHECK_REFUSED(cairn_deep_free(up, NULL), CAIRN_BAD_ARGUMENT, "already freed");
    CHECK_REFUSED(cairn_deep_refresh(up, &n, &node_type, NULL), CAIRN_BAD_ARGUMENT, "neither");
    check_pool_empties(default_pool(0));
}

RUN_TESTS_SHARING_A_GPU(TEST(inconsistent_fields), TEST(inconsistent_types),
                        TEST(bad_lengths_and_pointers), TEST(device_pointers_that_lead_nowhere),
                        TEST(bad_calls))
