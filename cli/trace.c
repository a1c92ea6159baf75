#include "trace.h"

#include "array.h"
#include "csv.h"
#include "name_table.h"
#include "timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum { HEADER_WITHIN_LINES = 100, MAX_BLOCKS = 2000000000, MAX_STREAMS = 4096 };

typedef enum column { OP, ID, SIZE, LOWER, UPPER, STREAM, COLUMN_COUNT } column;

static const char *const column_names[COLUMN_COUNT] = {"op",    "id",    "size",
                                                       "lower", "upper", "stream"};

#define ABSENT SIZE_MAX
#define EXPECTED_HEADERS "a trace has the columns op,id,size or id,lower,upper,size"

typedef struct header {
    size_t places[COLUMN_COUNT]; /* in the row, or ABSENT */
    size_t width;
    int known;            /* how many cells name a column of ours */
    const char *repeated; /* one that is named twice */
    const char *fault;    /* in the row's syntax; the cells before it still count */
    size_t line;
    csv_cursor rows; /* where the data starts */
} header;

typedef struct block {
    uint64_t size;
    size_t line; /* of its allocation, and then of its free */
    uint32_t stream;
    bool is_freed;
} block;

typedef struct reader {
    const char *name;
    uint64_t scale;
    char *error;
    size_t error_size;

    header header;
    csv_row row;
    size_t line; /* the one that a message blames; 0 for none */

    trace trace;
    uint64_t live_bytes;
    block *blocks;
    name_table ids;     /* to the latest block of that id */
    name_table streams; /* to the stream's index */
    timeline lifetimes;
} reader;

__attribute__((format(printf, 2, 3))) static void explain(const reader *r, const char *format,
                                                          ...) {
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (r->line) {
        snprintf(r->error, r->error_size, "%s:%zu: %s", r->name, r->line, cause);
    } else {
        snprintf(r->error, r->error_size, "%s: %s", r->name, cause);
    }
}

#define REFUSE(r, ...) (explain(r, __VA_ARGS__), false)

static bool refuse_for_memory(reader *r) {
    r->line = 0;
    return REFUSE(r, "not enough host memory to read the trace");
}

/* ---- The header ---- */

static header header_at(csv_cursor cursor, char separator) {
    header found = {.line = cursor.line, .rows = cursor};
    found.rows.separator = separator;
    csv_row row;
    found.fault = csv_take_row(&found.rows, &row);
    found.width = row.count;
    for (int c = 0; c < COLUMN_COUNT; c++) {
        found.places[c] = ABSENT;
        for (size_t place = 0; place < found.width; place++) {
            if (csv_cell_is(row.cells[place], column_names[c])) {
                found.repeated = found.places[c] == ABSENT ? found.repeated : column_names[c];
                found.places[c] = place;
                found.known++;
            }
        }
    }
    return found;
}

static bool has(const header *h, column c) {
    return h->places[c] != ABSENT;
}

static const char *missing_column(const header *h) {
    const bool has_lifetimes = !has(h, OP) && (has(h, LOWER) || has(h, UPPER));
    const bool needed[COLUMN_COUNT] = {[OP] = !has_lifetimes,
                                       [ID] = true,
                                       [SIZE] = true,
                                       [LOWER] = has_lifetimes,
                                       [UPPER] = has_lifetimes};
    for (int c = 0; c < COLUMN_COUNT; c++) {
        if (needed[c] && !has(h, (column)c)) {
            return column_names[c];
        }
    }
    return NULL;
}

/* The first line that names the columns also settles the separator. Titles may stand above it. */
static bool find_header(reader *r, const char *text) {
    header closest = {0};
    for (csv_cursor cursor = csv_start(text); *cursor.at && cursor.line <= HEADER_WITHIN_LINES;
         csv_skip_line(&cursor)) {
        for (const char *separator = ",;\t"; *separator; separator++) {
            r->header = header_at(cursor, *separator);
            if (!missing_column(&r->header)) {
                r->line = cursor.line;
                if (r->header.fault) {
                    return REFUSE(r, "%s", r->header.fault);
                }
                return !r->header.repeated ||
                       REFUSE(r, "two columns are named '%s'", r->header.repeated);
            }
            closest = r->header.known > closest.known ? r->header : closest;
        }
    }
    if (closest.known < 2) {
        return REFUSE(r,
                      "no header in the first %d lines; " EXPECTED_HEADERS
                      ", separated by commas, semicolons or tabs",
                      HEADER_WITHIN_LINES);
    }
    r->line = closest.line;
    return REFUSE(r, "the header has no column '%s'; " EXPECTED_HEADERS, missing_column(&closest));
}

/* ---- The cells of the present row ---- */

static csv_cell cell_of(const reader *r, column c) {
    return csv_cell_at(&r->row, r->header.places[c]);
}

#define TEXT_OF(r, c) (csv_cell_excerpt(cell_of(r, c)).text)

static bool read_number(const reader *r, column c, uint64_t *number) {
    const char *fault = csv_cell_number(cell_of(r, c), number);
    return !fault || REFUSE(r, "%s '%s' %s", column_names[c], TEXT_OF(r, c), fault);
}

static bool read_size(const reader *r, uint64_t *size) {
    return read_number(r, SIZE, size) &&
           (!__builtin_mul_overflow(*size, r->scale, size) ||
            REFUSE(r, "size '%s' times the scale %" PRIu64 " does not fit in 64 bits",
                   TEXT_OF(r, SIZE), r->scale));
}

/* An allocation that names no stream is on the one called 0. */
static bool read_stream(reader *r, uint32_t *stream) {
    const csv_cell name = cell_of(r, STREAM);
    uint32_t *entry = name_table_entry(&r->streams, name.length ? name : (csv_cell){"0", 1});
    if (!entry) {
        return refuse_for_memory(r);
    }
    if (*entry == NAME_IS_NEW) {
        *entry = r->trace.stream_count++;
    }
    *stream = *entry;
    return *stream < MAX_STREAMS || REFUSE(r, "more than %d streams", MAX_STREAMS);
}

static bool read_id(reader *r, uint32_t **entry) {
    if (cell_of(r, ID).length == 0) {
        return REFUSE(r, "the id is empty");
    }
    *entry = name_table_entry(&r->ids, cell_of(r, ID));
    return *entry || refuse_for_memory(r);
}

/* Makes a block of the row, and gives its index. An id may return once its block is freed. */
static bool read_block(reader *r, uint32_t *index) {
    uint32_t *entry = NULL;
    block added = {.line = r->line};
    if (!read_id(r, &entry) || !read_size(r, &added.size) || !read_stream(r, &added.stream)) {
        return false;
    }
    if (*entry != NAME_IS_NEW && !r->blocks[*entry].is_freed) {
        return REFUSE(r, "id '%s' is allocated twice, first on line %zu", TEXT_OF(r, ID),
                      r->blocks[*entry].line);
    }
    if (r->trace.block_count == MAX_BLOCKS) {
        return REFUSE(r, "more than %d blocks", MAX_BLOCKS);
    }
    block *blocks = array_make_room(r->blocks, r->trace.block_count, sizeof added);
    if (!blocks) {
        return refuse_for_memory(r);
    }
    r->blocks = blocks;
    *index = *entry = r->trace.block_count++;
    blocks[*index] = added;
    return true;
}

/* ---- Operations ---- */

static bool add_op(reader *r, uint32_t index, bool is_free) {
    trace *t = &r->trace;
    const block *b = &r->blocks[index];
    if (is_free) {
        r->live_bytes -= b->size;
    } else if (__builtin_add_overflow(r->live_bytes, b->size, &r->live_bytes)) {
        r->line = b->line;
        return REFUSE(r, "with this block the live bytes do not fit in 64 bits");
    }
    t->peak_live_bytes = r->live_bytes > t->peak_live_bytes ? r->live_bytes : t->peak_live_bytes;
    trace_op *ops = array_make_room(t->ops, t->op_count, sizeof *ops);
    if (!ops) {
        return refuse_for_memory(r);
    }
    t->ops = ops;
    ops[t->op_count++] = (trace_op){b->size, index, b->stream, is_free};
    return true;
}

/* A free may leave out its size and its stream, which are then those of the allocation. */
static bool read_free(reader *r) {
    uint32_t *entry = NULL;
    if (!read_id(r, &entry)) {
        return false;
    }
    if (*entry == NAME_IS_NEW) {
        return REFUSE(r, "free of id '%s', which was never allocated", TEXT_OF(r, ID));
    }
    block *b = &r->blocks[*entry];
    if (b->is_freed) {
        return REFUSE(r, "id '%s' is freed twice, first on line %zu", TEXT_OF(r, ID), b->line);
    }
    uint64_t size = b->size;
    if ((cell_of(r, SIZE).length && !read_size(r, &size)) ||
        (cell_of(r, STREAM).length && !read_stream(r, &b->stream))) {
        return false;
    }
    if (size != b->size) {
        return REFUSE(r, "id '%s' is freed with size '%s', but line %zu allocated another",
                      TEXT_OF(r, ID), TEXT_OF(r, SIZE), b->line);
    }
    b->is_freed = true;
    b->line = r->line;
    return add_op(r, *entry, true);
}

static bool read_event(reader *r) {
    if (csv_cell_is(cell_of(r, OP), "f")) {
        return read_free(r);
    }
    if (!csv_cell_is(cell_of(r, OP), "a")) {
        return REFUSE(r, "op '%s' is neither a (allocate) nor f (free)", TEXT_OF(r, OP));
    }
    uint32_t index = 0;
    return read_block(r, &index) && add_op(r, index, false);
}

static bool read_lifetime(reader *r) {
    /* Any text is an id, so a spreadsheet's sums would otherwise pass for a block. */
    if (csv_cell_is(cell_of(r, ID), "total")) {
        return REFUSE(r, "a row of totals is not a block; remove it");
    }
    uint64_t lower = 0;
    uint64_t upper = 0;
    uint32_t index = 0;
    if (!read_number(r, LOWER, &lower) || !read_number(r, UPPER, &upper) ||
        !read_block(r, &index)) {
        return false;
    }
    if (upper < lower) {
        return REFUSE(r, "upper %" PRIu64 " is below lower %" PRIu64, upper, lower);
    }
    if (upper == lower) {
        return REFUSE(r, "upper equals lower, so the block never lives; upper is not included");
    }
    return (timeline_add(&r->lifetimes, (moment){lower, index, false}) &&
            timeline_add(&r->lifetimes, (moment){upper, index, true})) ||
           refuse_for_memory(r);
}

static bool read_rows(reader *r) {
    csv_cursor cursor = r->header.rows;
    while (*cursor.at) {
        r->line = cursor.line;
        const char *fault = csv_take_row(&cursor, &r->row);
        if (fault) {
            return REFUSE(r, "%s", fault);
        }
        if (r->row.count > r->header.width) {
            return REFUSE(r, "%zu cells under a header of %zu; is there a separator in a number?",
                          r->row.count, r->header.width);
        }
        if (r->row.count > 0 && !(has(&r->header, OP) ? read_event(r) : read_lifetime(r))) {
            return false;
        }
    }
    r->line = r->header.line;
    return r->trace.block_count > 0 || REFUSE(r, "no rows follow the header");
}

static bool add_lifetime_ops(reader *r) {
    if (!timeline_sort(&r->lifetimes)) {
        return refuse_for_memory(r);
    }
    for (size_t i = 0; i < r->lifetimes.count; i++) {
        if (!add_op(r, r->lifetimes.moments[i].block, r->lifetimes.moments[i].is_free)) {
            return false;
        }
    }
    return true;
}

/* ---- Files ---- */

/* Text has no zero byte, so reading up to one reads it all. */
static bool read_text(reader *r, FILE *file, char **text) {
    size_t capacity = 0;
    const ssize_t length = getdelim(text, &capacity, '\0', file);
    if (ferror(file) || (length < 0 && !feof(file))) {
        return errno == ENOMEM ? refuse_for_memory(r) : REFUSE(r, "%s", strerror(errno));
    }
    if (length <= 0) {
        return REFUSE(r, "the file is empty");
    }
    return (*text)[length - 1] != '\0' ||
           REFUSE(r, "the file has zero bytes in it, as UTF-16, workbooks and archives do; "
                     "save it as CSV in UTF-8");
}

bool trace_read(trace *out, FILE *file, const char *name, uint64_t scale, char *error,
                size_t error_size) {
    reader r = {.name = name, .scale = scale, .error_size = error_size};
    r.error = error;
    char *text = NULL;
    const bool is_read = read_text(&r, file, &text) && find_header(&r, text) && read_rows(&r);
    name_table_free(&r.ids);
    name_table_free(&r.streams);
    free(text);

    const bool is_complete = is_read && add_lifetime_ops(&r);
    timeline_free(&r.lifetimes);
    free(r.blocks);
    if (!is_complete) {
        trace_free(&r.trace);
    }
    *out = r.trace;
    return is_complete;
}

bool trace_load(trace *out, const char *path, uint64_t scale, char *error, size_t error_size) {
    FILE *file = fopen(path, "re");
    if (!file) {
        snprintf(error, error_size, "%s: %s", path, strerror(errno));
        *out = (trace){0};
        return false;
    }
    const bool is_read = trace_read(out, file, path, scale, error, error_size);
    fclose(file);
    return is_read;
}

void trace_free(trace *t) {
    free(t->ops);
    *t = (trace){0};
}
