#include "reader.h"

#include "array.h"
#include "row.h"
#include "timeline.h"

#include <inttypes.h>

enum { MAX_BLOCKS = 2000000000, MOMENTS_AHEAD = 16 };

typedef struct block {
    uint64_t size;
    size_t line; /* that gave it this size */
    uint32_t stream;
    uint32_t link; /* in an unused slot, the next one; in a row of lifetimes, its slot */
    uint8_t memory;
} block;

typedef struct reader {
    trace_facts *facts;
    trace_listener listener;
    refusal *why;
    uint64_t scale;
    trace_row row;
    bool has_exited;
    bool is_miscounted;

    block *blocks; /* by slot */
    uint32_t slot_count;
    uint32_t spare_slot;
    uint32_t block_count;
    uint64_t live_bytes;

    key_table slots;   /* by the ids of live blocks */
    key_table streams; /* by name */

    block *rows; /* of lifetimes, until they are in order */
    timeline lifetimes;
} reader;

#define TEXT_OF(r, c) ROW_TEXT(&(r)->row, c)

static bool is_recorded(const reader *r) {
    return r->facts->format == FORMAT_RECORDED;
}

/* The recorder writes no row that contradicts those above it. */
static const char *likely_cause(const reader *r) {
    return is_recorded(r) ? "; were rows sorted or removed?" : "";
}

static bool tell(reader *r, const trace_event *event) {
    r->facts->event_count++;
    r->facts->end_time = event->time;
    return r->listener.hear(r->listener.context, event, r->why);
}

/* ---- Cells ---- */

static bool read_size(const reader *r, uint64_t *size) {
    return row_number(&r->row, COLUMN_SIZE, size) &&
           (!__builtin_mul_overflow(*size, r->scale, size) ||
            REFUSE(r->why, "size '%s' times the scale %" PRIu64 " does not fit in 64 bits",
                   TEXT_OF(r, COLUMN_SIZE), r->scale));
}

static bool read_time(const reader *r, uint64_t *time) {
    if (!is_recorded(r)) {
        *time = r->facts->event_count + 1;
        return true;
    }
    return row_number(&r->row, COLUMN_TIME, time) &&
           (*time >= r->facts->end_time ||
            REFUSE(r->why, "time '%s' is before that of an earlier row%s", TEXT_OF(r, COLUMN_TIME),
                   likely_cause(r)));
}

/* Where a row names none, *stream stays as it is, or if that is NO_NUMBER becomes the one called 0.
 */
static bool read_stream(reader *r, uint32_t *stream) {
    csv_cell name = row_cell(&r->row, COLUMN_STREAM);
    if (name.length == 0 || (is_recorded(r) && csv_cell_is(name, "any"))) {
        if (*stream != NO_NUMBER) {
            return true;
        }
        name = (csv_cell){"0", 1};
    }
    table_key key;
    if (!row_key(&r->row, name, &key)) {
        return false;
    }
    *stream = key_table_add(&r->streams, key, (uint32_t)r->streams.count);
    return has_memory(r->why, *stream != NO_NUMBER);
}

static bool read_id(const reader *r, table_key *id) {
    const csv_cell cell = row_cell(&r->row, COLUMN_ID);
    return cell.length ? row_key(&r->row, cell, id) : REFUSE(r->why, "the id is empty");
}

/* Of a label or a site. */
static bool read_reference(const reader *r, column c, uint32_t *number) {
    uint64_t id = 0;
    if (row_cell(&r->row, c).length == 0) {
        return true;
    }
    if (!row_number(&r->row, c, &id)) {
        return false;
    }
    const catalog *known = &r->facts->catalog;
    *number = id_table_find(c == COLUMN_LABEL ? &known->label_ids : &known->site_ids, id);
    return *number || REFUSE(r->why, "%s '%s' is defined by no earlier row%s", column_names[c],
                             TEXT_OF(r, c), likely_cause(r));
}

static bool read_origin(const reader *r, trace_event *event) {
    return !is_recorded(r) ||
           (row_memory(&r->row, event) && read_reference(r, COLUMN_LABEL, &event->label) &&
            read_reference(r, COLUMN_SITE, &event->site));
}

/* ---- Blocks ---- */

static bool add_live_bytes(reader *r, uint64_t size) {
    return !__builtin_add_overflow(r->live_bytes, size, &r->live_bytes) ||
           REFUSE(r->why, "with this block the live bytes do not fit in 64 bits");
}

static uint32_t next_slot(const reader *r) {
    return r->spare_slot == NO_NUMBER ? r->slot_count : r->spare_slot;
}

static bool begin_block(reader *r, const block *b, trace_event *event) {
    event->slot = next_slot(r);
    if (event->slot < r->slot_count) {
        r->spare_slot = r->blocks[event->slot].link;
        r->blocks[event->slot] = *b;
    } else if (!has_memory(r->why, ARRAY_ADD(r->blocks, r->slot_count, *b))) {
        return false;
    }
    event->size = b->size;
    event->stream = b->stream;
    return add_live_bytes(r, b->size) && tell(r, event);
}

static bool end_block(reader *r, const trace_event *event) {
    r->live_bytes -= event->size;
    r->blocks[event->slot].link = r->spare_slot;
    r->spare_slot = event->slot;
    return tell(r, event);
}

/* Makes a block of the row, whose id gets the number, in `known`. */
static bool read_block(reader *r, block *added, uint32_t number, const block *known) {
    table_key id;
    added->line = r->why->line;
    added->stream = NO_NUMBER;
    if (!read_id(r, &id) || !read_size(r, &added->size) || !read_stream(r, &added->stream)) {
        return false;
    }
    const uint32_t found = key_table_add(&r->slots, id, number);
    if (!has_memory(r->why, found != NO_NUMBER)) {
        return false;
    }
    if (found != number) {
        return REFUSE(r->why, "id '%s' is allocated twice, first on line %zu%s",
                      TEXT_OF(r, COLUMN_ID), known[found].line, likely_cause(r));
    }
    return r->block_count++ < MAX_BLOCKS || REFUSE(r->why, "more than %d blocks", MAX_BLOCKS);
}

static bool read_allocation(reader *r, trace_event *event) {
    if (!read_origin(r, event)) {
        return false;
    }
    block added = {.memory = event->memory};
    return read_block(r, &added, next_slot(r), r->blocks) && begin_block(r, &added, event);
}

/* A free may leave out its size and its stream, which are then those of the allocation. */
static bool read_free_or_resize(reader *r, trace_event *event) {
    const bool is_free = event->action == ACTION_FREE;
    table_key id;
    if (!read_id(r, &id)) {
        return false;
    }
    event->slot = is_free ? key_table_remove(&r->slots, id) : key_table_find(&r->slots, id);
    if (event->slot == NO_NUMBER) {
        return REFUSE(r->why, "%s of id '%s', which was never allocated or is already freed%s",
                      is_free ? "free" : "resize", TEXT_OF(r, COLUMN_ID), likely_cause(r));
    }
    block *b = &r->blocks[event->slot];
    event->size = b->size;
    event->stream = b->stream;
    event->memory = b->memory;
    const bool has_size = !is_free || row_cell(&r->row, COLUMN_SIZE).length;
    if ((has_size && !read_size(r, &event->size)) || !read_stream(r, &event->stream)) {
        return false;
    }
    if (is_free) {
        return event->size == b->size
                   ? end_block(r, event)
                   : REFUSE(
                         r->why, "id '%s' is freed with size '%s', but line %zu gave it another%s",
                         TEXT_OF(r, COLUMN_ID), TEXT_OF(r, COLUMN_SIZE), b->line, likely_cause(r));
    }
    r->live_bytes -= b->size;
    b->size = event->size;
    b->line = r->why->line;
    return add_live_bytes(r, b->size) && tell(r, event);
}

/* ---- Rows of events ---- */

static bool read_event(reader *r, trace_action action) {
    trace_event event = {.action = action};
    if (!read_time(r, &event.time)) {
        return false;
    }
    if (action == ACTION_ALLOCATE) {
        return read_allocation(r, &event);
    }
    if (action == ACTION_FREE || action == ACTION_RESIZE) {
        return read_free_or_resize(r, &event);
    }
    event.message = row_free_text(&r->row);
    return read_size(r, &event.size) && read_origin(r, &event) &&
           (action != ACTION_COPY || row_number(&r->row, COLUMN_DURATION, &event.duration)) &&
           tell(r, &event);
}

static bool read_label(reader *r) {
    uint64_t id = 0;
    uint32_t outer = 0;
    catalog *c = &r->facts->catalog;
    if (!row_number(&r->row, COLUMN_ID, &id) || !read_reference(r, COLUMN_LABEL, &outer)) {
        return false;
    }
    if (id_table_find(&c->label_ids, id)) {
        return REFUSE(r->why, "label '%s' is defined twice", TEXT_OF(r, COLUMN_ID));
    }
    return has_memory(r->why, catalog_add_label(c, id, outer, row_free_text(&r->row)));
}

static bool read_frame(reader *r) {
    uint64_t id = 0;
    return row_number(&r->row, COLUMN_ID, &id) &&
           has_memory(r->why, catalog_add_frame(&r->facts->catalog, id, row_free_text(&r->row)));
}

static bool read_module(reader *r) {
    const uint32_t build = name_table_add(&r->facts->catalog.builds, row_free_text(&r->row));
    return has_memory(r->why, build != NO_NUMBER);
}

static bool read_exit(reader *r) {
    const uint64_t found = r->facts->event_count;
    uint64_t written = found;
    uint64_t time = 0;
    if (!read_time(r, &time) ||
        (row_cell(&r->row, COLUMN_SIZE).length && !row_number(&r->row, COLUMN_SIZE, &written))) {
        return false;
    }
    if (written != found) {
        r->is_miscounted = true;
        return REFUSE(r->why,
                      "the count of events above this row was %" PRIu64 " and is now %" PRIu64
                      "; were rows %s? To read the trace as it is, empty this row's size",
                      written, found, found < written ? "removed" : "added");
    }
    r->facts->end_time = time;
    r->has_exited = true;
    return true;
}

/* In lower case; 0 unless it is one character. */
static unsigned op_of(const reader *r) {
    const csv_cell op = row_cell(&r->row, COLUMN_OP);
    return op.length == 1 ? (unsigned char)op.text[0] | 0x20U : 0;
}

static bool read_op(reader *r) {
    const unsigned op = op_of(r);
    if (op == 'a' || op == 'f') {
        return read_event(r, op == 'a' ? ACTION_ALLOCATE : ACTION_FREE);
    }
    if (!is_recorded(r)) {
        return REFUSE(r->why, "op '%s' is neither a (allocate) nor f (free)",
                      TEXT_OF(r, COLUMN_OP));
    }
    switch (op) {
    case 'r':
        return read_event(r, ACTION_RESIZE);
    case 'h':
        return read_event(r, ACTION_HOLD);
    case 'x':
        return read_event(r, ACTION_FAIL);
    case 'c':
        return read_event(r, ACTION_COPY);
    case 'l':
        return read_label(r);
    case 's':
        return read_frame(r);
    case 'm':
        return read_module(r);
    case 'e':
        return read_exit(r);
    default:
        return REFUSE(r->why, "op '%s' is none of a, f, r, h, x, c, l, s, m and e",
                      TEXT_OF(r, COLUMN_OP));
    }
}

/* ---- Rows of lifetimes ---- */

/* Any text is an id, so a spreadsheet's sums would otherwise pass for a block. */
static bool is_row_of_totals(reader *r) {
    static const char *const names[] = {"total", "totals", "grand total", "subtotal", "sum"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (csv_cell_is(row_cell(&r->row, COLUMN_ID), names[i])) {
            return true;
        }
    }
    return false;
}

static bool read_lifetime(reader *r) {
    if (is_row_of_totals(r)) {
        return REFUSE(r->why, "a row of totals is not a block; remove it, or change its id");
    }
    uint64_t lower = 0;
    uint64_t upper = 0;
    block added = {0};
    const uint32_t index = r->block_count;
    if (!row_number(&r->row, COLUMN_LOWER, &lower) || !row_number(&r->row, COLUMN_UPPER, &upper) ||
        !read_block(r, &added, index, r->rows)) {
        return false;
    }
    if (upper < lower) {
        return REFUSE(r->why, "upper %" PRIu64 " is below lower %" PRIu64, upper, lower);
    }
    if (upper == lower) {
        return REFUSE(r->why,
                      "upper equals lower, so the block never lives; upper is not included");
    }
    uint32_t count = index;
    return has_memory(r->why, ARRAY_ADD(r->rows, count, added) &&
                                  timeline_add(&r->lifetimes, (moment){lower, index, false}) &&
                                  timeline_add(&r->lifetimes, (moment){upper, index, true}));
}

static bool tell_lifetimes(reader *r) {
    key_table_free(&r->slots);
    bool is_told = has_memory(r->why, timeline_sort(&r->lifetimes));
    for (size_t i = 0; is_told && i < r->lifetimes.count; i++) {
        const moment *m = &r->lifetimes.moments[i];
        if (i + MOMENTS_AHEAD < r->lifetimes.count) { /* rows may lie in any order */
            __builtin_prefetch(&r->rows[m[MOMENTS_AHEAD].block]);
        }
        block *b = &r->rows[m->block];
        trace_event event = {.action = m->is_free ? ACTION_FREE : ACTION_ALLOCATE,
                             .time = m->time,
                             .size = b->size,
                             .slot = b->link,
                             .stream = b->stream};
        r->why->line = b->line;
        is_told = m->is_free ? end_block(r, &event) : begin_block(r, b, &event);
        b->link = event.slot;
    }
    return is_told;
}

/* ---- The file ---- */

static bool read_row(reader *r, const char *fault) {
    const size_t count = r->row.cells.count;
    if (fault) {
        return REFUSE(r->why, "%s", fault);
    }
    if (count > r->row.header.width) {
        return REFUSE(r->why, "%zu cells under a header of %zu; is there a separator in a number?",
                      count, r->row.header.width);
    }
    if (count == 0 || (r->facts->format == FORMAT_LIFETIMES ? read_lifetime(r) : read_op(r))) {
        return true;
    }
    return header_is_repeated(&r->row.header, &r->row.cells) &&
           REFUSE(r->why, "a second trace starts here; put each in a file of its own");
}

/* A last line without its end is torn. From the exit on, an editor may have dropped the end
 * instead, so the row counts if it is sound. An exit that has its time has all of its count. */
static bool read_unended_row(reader *r, const char *fault) {
    if (!(r->has_exited || op_of(r) == 'e') || !read_row(r, fault)) {
        r->facts->torn_line = r->why->line;
    }
    return r->why->line != 0 && !r->is_miscounted; /* else the fault was not the row's */
}

static bool advance(reader *r, window *w, size_t dropped) {
    const char *fault = window_advance(w, dropped);
    return !fault || refuse_file(r->why, fault);
}

static bool read_header(reader *r, window *w) {
    for (size_t line_ends = 0, at = 0;
         !w->is_last && line_ends <= (size_t)2 * HEADER_WITHIN_LINES;) {
        if (!advance(r, w, 0)) {
            return false;
        }
        for (; at < w->length; at++) {
            line_ends += w->text[at] == '\r' || w->text[at] == '\n';
        }
    }
    if (w->length == 0) {
        return refuse_file(r->why, w->zeros_follow ? HAS_ZERO_BYTES : "the file is empty");
    }
    if (!header_find(&r->row.header, w->text, r->why)) {
        return w->zeros_follow && refuse_file(r->why, HAS_ZERO_BYTES);
    }
    r->facts->format = r->row.header.format;
    return true;
}

static bool read_rows(reader *r, window *w) {
    for (csv_cursor cursor = r->row.header.rows; *cursor.at || !w->is_last;) {
        const csv_cursor start = cursor;
        const char *fault = csv_take_row(&cursor, &r->row.cells);
        r->why->line = start.line;
        if (!*cursor.at && !w->is_last) { /* the row may go on */
            if (!advance(r, w, (size_t)(start.at - w->text))) {
                return false;
            }
            cursor = start;
            cursor.at = w->text;
            continue;
        }
        const bool is_unended = !*cursor.at && is_recorded(r) && !strpbrk(start.at, "\r\n");
        if (!(is_unended ? read_unended_row(r, fault) : read_row(r, fault))) {
            return false;
        }
    }
    if (is_recorded(r)) {
        r->facts->is_cut_short = !r->has_exited;
        return true;
    }
    if (w->zeros_follow) {
        return refuse_file(r->why, HAS_ZERO_BYTES);
    }
    r->why->line = r->row.header.line;
    return r->block_count > 0 || REFUSE(r->why, "no rows follow the header");
}

bool trace_scan(trace_facts *facts, FILE *file, uint64_t scale, trace_listener listener,
                refusal *why) {
    *facts = (trace_facts){0};
    *why = (refusal){0};
    reader r = {.facts = facts,
                .listener = listener,
                .why = why,
                .scale = scale,
                .row.why = why,
                .spare_slot = NO_NUMBER};
    window w = window_open(file);
    const bool is_read = read_header(&r, &w) && read_rows(&r, &w) && tell_lifetimes(&r);
    window_close(&w);
    free(r.blocks);
    free(r.rows);
    key_table_free(&r.slots);
    key_table_free(&r.streams);
    timeline_free(&r.lifetimes);
    return is_read;
}

void refusal_describe(const refusal *why, const char *name, char *text, size_t text_size) {
    if (why->line) {
        snprintf(text, text_size, "%s:%zu: %s", name, why->line, why->cause);
    } else {
        snprintf(text, text_size, "%s: %s", name, why->cause);
    }
}
