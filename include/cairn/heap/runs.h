/* Large blocks, which are runs of whole pages. */
#ifndef CAIRN_HEAP_RUNS_H
#define CAIRN_HEAP_RUNS_H

#include "shortage.h"

/* As cairn_search_run, by the quickest way. */
CAIRN_INLINE cairn_u32 cairn_find_run(cairn_heap_control *control, cairn_u32 groups,
                                      cairn_u32 count) {
    const cairn_u32 stripe = cairn_any_stripe(groups);
    if (count == 1) {
        return cairn_least(cairn_take_page(control, stripe, groups), groups * CAIRN_GROUP_PAGES);
    }
    const cairn_u32 page = count <= CAIRN_GROUP_PAGES / 2
                               ? cairn_draw_pages(control, stripe, groups, count)
                               : CAIRN_NO_PAGE;
    return page == CAIRN_NO_PAGE ? cairn_search_run(control, groups, count) : page;
}

CAIRN_INLINE cairn_u32 cairn_take_run(cairn_heap_control *control, cairn_u32 count) {
    cairn_u32 page = 0;
    /* It sweeps once at most: others may keep easing a heap that has pages, but no run this long.
     */
    CAIRN_LOOP for (bool has_swept = false;;) {
        const cairn_u32 mode = has_swept ? CAIRN_MODE_TIGHT : cairn_load(&control->mode);
        const cairn_u32 groups = cairn_load(&control->groups);
        cairn_fence();
        page = cairn_find_run(control, groups, count);
        const cairn_u32 needed = (page + count + CAIRN_GROUP_PAGES - 1) / CAIRN_GROUP_PAGES;
        if (needed <= groups) {
            break;
        }
        if (count > cairn_load(&control->most_groups) * CAIRN_GROUP_PAGES ||
            !cairn_relieve(control, groups, needed, mode)) {
            return CAIRN_NO_PAGE;
        }
        has_swept = cairn_load(&control->groups) == groups;
    }
    cairn_store(cairn_kind_of(control, page), CAIRN_KIND_RUN + count);
    return page;
}

#endif
