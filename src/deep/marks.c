#include "deep/marks.h"

#include <string.h>

static void add_words(uint64_t *sets, const mark_cell *leaf, unsigned half) {
    for (size_t i = 0; i < WORD_SETS; i++) {
        sets[i] |= (LOAD_RELAXED(leaf[2 * i]) >> half & REACHED_HALF) |
                   LOAD_RELAXED(leaf[(2 * i) + 1]) >> half << 32;
    }
}

static void add_bytes(marks *m, const mark_cell *leaf, bool is_whole) {
    if (is_whole || !m->has_bytes) {
        memset(m->bytes, is_whole ? 0xff : 0, sizeof m->bytes);
        m->has_bytes = true;
    }
    for (size_t i = 0; i < BYTE_SETS && !is_whole; i++) {
        m->bytes[i] |= LOAD_RELAXED(leaf[i]);
    }
}

void marks_read(marks *out, const tile *t, size_t page, bool and_placed) {
    for (size_t i = 0; i < WORD_SETS; i++) {
        out->words[i] = out->pointers[i] = out->cleared[i] = 0;
    }
    out->has_bytes = false;
    for (const layer *l = t->layers; l; l = l->next) {
        const mark_cell *leaf = LOAD_RELAXED(l->leaves[page]);
        const bool is_whole = LOAD_RELAXED(l->whole) >> page & 1;
        if (leaf && layer_holds_values(l->id)) {
            add_words(out->words, leaf, 0);
            add_words(out->pointers, leaf, 32);
        } else if (leaf && l->id == LAYER_CLEARED) {
            add_words(out->cleared, leaf, 0);
        } else if ((leaf || is_whole) && (l->id == LAYER_PLAIN || l->id == LAYER_TEXT ||
                                          (l->id == LAYER_PLACED && and_placed))) {
            add_bytes(out, leaf, is_whole);
        }
    }
    for (size_t i = 0; i < WORD_SETS; i++) {
        out->cleared[i] &= ~out->pointers[i];
    }
}
