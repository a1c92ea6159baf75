#include "replay.h"

#include "streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum { DEVICE = 0 };

typedef struct live_block {
    void *ptr; /* NULL unless live */
    uint32_t stream;
} live_block;

typedef struct player {
    const trace *trace;
    cairn_pool pool;
    streams streams;
    live_block *blocks;
} player;

static exit_status play_allocation(const player *p, size_t index) {
    const trace_op *op = &p->trace->ops[index];
    live_block *block = &p->blocks[op->block];
    block->stream = op->stream;
    const cairn_status status =
        cairn_pool_alloc(p->pool, &block->ptr, op->size, 0, p->streams.handles[op->stream]);
    /* The only argument that can be bad here is a size that no device could hold. */
    if (status == CAIRN_OUT_OF_MEMORY || status == CAIRN_BAD_ARGUMENT) {
        return complain(EXIT_DOES_NOT_FIT,
                        "the trace, with a live peak of %" PRIu64
                        " bytes, does not fit at operation %zu of %zu: %s",
                        p->trace->peak_live_bytes, index + 1, p->trace->op_count,
                        cairn_last_error());
    }
    return status == CAIRN_OK ? EXIT_DONE : complain_of_library(status);
}

static exit_status play_free(const player *p, live_block *block, uint32_t stream) {
    if (stream != block->stream && streams_order(&p->streams, block->stream, stream) != EXIT_DONE) {
        return EXIT_TROUBLE;
    }
    const cairn_status status = cairn_free(block->ptr, p->streams.handles[stream]);
    block->ptr = NULL;
    return status == CAIRN_OK ? EXIT_DONE : complain_of_library(status);
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static exit_status play_all(const player *p, replay_result *result) {
    const int64_t start = now_ns();
    for (size_t i = 0; i < p->trace->op_count; i++) {
        const trace_op *op = &p->trace->ops[i];
        const exit_status outcome =
            op->is_free ? play_free(p, &p->blocks[op->block], op->stream) : play_allocation(p, i);
        if (outcome != EXIT_DONE) {
            return outcome;
        }
    }
    result->ns_per_operation = (double)(now_ns() - start) / (double)p->trace->op_count;

    cairn_pool_stats stats;
    const cairn_status status = cairn_pool_get_stats(p->pool, &stats);
    if (status != CAIRN_OK) {
        return complain_of_library(status);
    }
    result->peak_held_bytes = stats.peak_held_bytes;
    return EXIT_DONE;
}

/* The outcome is settled by now, so failures here are not reported. */
static void tear_down(player *p) {
    for (uint32_t i = 0; p->blocks && i < p->trace->block_count; i++) {
        if (p->blocks[i].ptr) {
            cairn_free(p->blocks[i].ptr, p->streams.handles[p->blocks[i].stream]);
        }
    }
    cairn_pool_destroy(p->pool);
    streams_destroy(&p->streams);
    free(p->blocks);
}

exit_status replay(const trace *t, size_t limit, replay_result *result) {
    player p = {.trace = t};
    cairn_driver_info driver;
    cairn_status status = cairn_get_driver_info(&driver);
    if (status == CAIRN_OK) {
        status = cairn_pool_create(&p.pool, DEVICE, &(cairn_pool_options){.limit = limit});
    }
    if (status != CAIRN_OK) {
        return complain_of_library(status);
    }
    result->simulated = driver.simulated;

    exit_status outcome = streams_create(&p.streams, DEVICE, t->stream_count);
    if (outcome == EXIT_DONE) {
        p.blocks = calloc(t->block_count, sizeof *p.blocks);
        outcome = p.blocks
                      ? play_all(&p, result)
                      : complain(EXIT_TROUBLE, "not enough host memory for the trace's blocks");
    }
    tear_down(&p);
    return outcome;
}
