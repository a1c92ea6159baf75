#include "heap/census.h"

#include "base/invariant.h"

static bool is_taken(cairn_heap_control *control, cairn_u32 page) {
    return cairn_group(control, page / CAIRN_GROUP_PAGES)->taken >> page % CAIRN_GROUP_PAGES & 1;
}

static const char *check_lines(const image *im) {
    for (cairn_u32 row = 0; row < cairn_line_rows(im->groups); row++) {
        for (cairn_u32 size_class = 0; size_class < CAIRN_CLASSES; size_class++) {
            const cairn_u64 batch = *cairn_line(im->control, row, size_class);
            const cairn_u32 page = cairn_batch_page(batch);
            REQUIRE(cairn_batch_ticket(batch) <= cairn_batch_count(batch),
                    "a line was left while being refilled");
            REQUIRE(!cairn_ticket_is_good(batch) ||
                        (page < im->groups * CAIRN_GROUP_PAGES &&
                         *cairn_kind_of(im->control, page) == cairn_class_size(size_class) &&
                         cairn_batch_count(batch) <= cairn_slots_of(cairn_class_size(size_class))),
                    "a line holds a page of another class");
        }
    }
    return NULL;
}

static const char *count_slots(cairn_heap_control *control, cairn_u32 page, census *out) {
    const cairn_u32 size = *cairn_kind_of(control, page);
    const cairn_page_record *record = cairn_page(control, page);
    REQUIRE(size <= CAIRN_LARGEST_SLOT && size == cairn_class_size(cairn_class_of(size)),
            "a page has an impossible kind");
    const cairn_u32 slots = cairn_slots_of(size);
    cairn_u32 freed = 0;
    for (cairn_u32 slot = 0; slot < slots; slot += 32) {
        freed += cairn_count_bits(record->freed[slot / 32]);
    }
    REQUIRE(record->state == cairn_state(cairn_class_of(size), slots, freed),
            "a page's state disagrees with its bits");
    REQUIRE(freed < slots, "an empty page was not retired");
    out->live_blocks += slots - freed;
    out->live_bytes += (size_t)(slots - freed) * size;
    return NULL;
}

static const char *count_pages(const image *im, census *out) {
    cairn_u32 run_left = 0;
    for (cairn_u32 page = 0; page < im->groups * CAIRN_GROUP_PAGES; page++) {
        const cairn_u32 kind = *cairn_kind_of(im->control, page);
        const bool has_slots = kind != 0 && !(kind & CAIRN_KIND_RUN);
        REQUIRE(is_taken(im->control, page) == (kind != 0 || run_left > 0),
                "a page is neither free nor in use, or both");
        REQUIRE(kind == 0 || run_left == 0, "a block starts inside another");
        REQUIRE(has_slots || cairn_page(im->control, page)->state == 0,
                "a page with no slots has a state");
        if (has_slots) {
            PASS_ON(count_slots(im->control, page, out));
        } else if (kind != 0) {
            run_left = kind - CAIRN_KIND_RUN;
            out->live_blocks++;
            out->live_bytes += (size_t)run_left * CAIRN_PAGE;
        }
        if (kind != 0 || run_left > 0) {
            out->used_groups = (page / CAIRN_GROUP_PAGES) + 1;
        }
        run_left -= run_left > 0;
    }
    return run_left == 0 ? NULL : "a block runs past the heap's end";
}

static const char *check_stripe(const image *im, cairn_u32 stripe) {
    cairn_stripe counted = {0};
    for (cairn_u32 group = stripe; group < im->groups; group += CAIRN_STRIPES) {
        const cairn_group_record *record = cairn_group(im->control, group);
        counted.taken += cairn_count_bits(record->taken);
        for (cairn_u32 size_class = 0; size_class < CAIRN_CLASSES; size_class++) {
            counted.listed[size_class] += cairn_count_bits(record->listed[size_class]);
        }
    }
    const cairn_stripe *kept = &im->control->stripes[stripe];
    for (cairn_u32 row = stripe; row < cairn_line_rows(im->groups); row += CAIRN_STRIPES) {
        for (cairn_u32 size_class = 0; size_class < CAIRN_CLASSES; size_class++) {
            counted.lines += *cairn_line(im->control, row, size_class) != 0;
        }
    }
    REQUIRE(kept->lines == counted.lines, "the count of lines in use is wrong");
    REQUIRE(kept->taken == counted.taken, "the count of taken pages is wrong");
    REQUIRE(memcmp(kept->listed, counted.listed, sizeof counted.listed) == 0,
            "a count of listed pages is wrong");
    return NULL;
}

const char *census_take(const image *im, census *out) {
    *out = (census){0};
    REQUIRE(im->control->groups == im->groups, "the heap has the wrong size");
    REQUIRE(im->control->asks % 2 == 0 &&
                (im->control->mode == CAIRN_MODE_ROOMY || im->control->mode == CAIRN_MODE_TIGHT),
            "a kernel ended while it was growing or sweeping the heap");
    for (cairn_u32 stripe = 0; stripe < CAIRN_STRIPES; stripe++) {
        PASS_ON(check_stripe(im, stripe));
    }
    PASS_ON(check_lines(im));
    image_close_lines(im);
    return count_pages(im, out);
}
