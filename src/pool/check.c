/* cairn_pool_check: counts the blocks by walking the segments, and again by walking the places
 * that hold them. */
#include "base/error.h"
#include "base/invariant.h"
#include "pool/barrier.h"
#include "pool/live.h"
#include "pool/registry.h"

typedef struct census {
    size_t live_bytes;
    uint64_t live_blocks;
    size_t indexed_bytes;
    size_t waiting_bytes;
    size_t withheld_bytes;
    double shared_bytes; /* of blocks behind several barriers, each counting its share */
    size_t held_bytes;
    size_t mapped_bytes[ZONES];
} census;

static bool is_backed(const pool *p, segment *seg, const block *b) {
    const size_t granule = p->store.granule;
    size_t at = (block_start(b) - seg->base) / granule;
    while (at > 0 && seg->chunks[at].granules == 0) {
        at--;
    }
    while (seg->base + (at * granule) < block_end(b)) {
        if (!seg->chunks[at].mapped || !seg->chunks[at].charged) {
            return false;
        }
        at += seg->chunks[at].granules;
    }
    return true;
}

static const char *check_block(const pool *p, segment *seg, const block *b, census *seen) {
    const uintptr_t holder = LOAD_RELAXED(b->holder);
    const bool is_gap = block_held_by(b, &p->gaps[b->zone]);
    const bool is_withheld = block_held_by(b, &p->withheld);
    REQUIRE(b->size > 0 && b->size % BLOCK_UNIT == 0, "a block has an impossible size");
    REQUIRE(!b->next || (LOAD_RELAXED(b->next->prev) == b && b->next->zone == b->zone &&
                         block_start(b->next) == block_end(b)),
            "two neighbouring blocks disagree");
    REQUIRE(b->next || block_end(b) == seg->base + seg->size, "blocks do not tile their segment");
    REQUIRE(!p->is_shareable ||
                (b->size == seg->size &&
                 (!holder || is_gap || seg->chunks->granules * p->store.granule == b->size)),
            "a block of a shareable pool is not one whole chunk");
    REQUIRE(!b->is_ipc || (p->is_shareable && (!holder || is_withheld || (holder & HOLDER_LIVE))),
            "memory that other processes may have could be used again");
    if (is_gap) {
        REQUIRE(!segment_next_chunk(&p->store, seg, block_start(b), block_end(b)).segment,
                "a gap has memory behind it");
    } else {
        seen->mapped_bytes[b->zone] += b->size;
        REQUIRE(p->is_plain || !holder || is_withheld || is_backed(p, seg, b),
                "a block has no memory behind it");
    }
    if (holder & HOLDER_LIVE) {
        REQUIRE(((const lane *)(holder - HOLDER_LIVE))->pool == p, "a block is another pool's");
        REQUIRE(table_find(block_start(b)) == b, "a live block is not in the table");
        seen->live_bytes += live_size(b);
        seen->live_blocks++;
    } else if (is_withheld) {
        seen->withheld_bytes += b->size;
    } else if (holder) {
        seen->indexed_bytes += b->size;
    } else {
        seen->waiting_bytes += b->size;
    }
    return NULL;
}

static const char *walk_segments(const pool *p, census *seen) {
    for (segment *seg = p->segments; seg; seg = seg->next) {
        const block *first = seg->contents;
        REQUIRE(*seg->back == seg, "the list of segments is broken");
        REQUIRE(block_start(first) == seg->base && !LOAD_RELAXED(first->prev),
                "a segment has lost its first block");
        for (const block *b = first; b; b = b->next) {
            PASS_ON(check_block(p, seg, b, seen));
        }
        seen->held_bytes += p->is_plain ? seg->size : 0;
        for (size_t i = 0; !p->is_plain && i < seg->size / p->store.granule; i++) {
            const chunk *c = &seg->chunks[i];
            seen->held_bytes += c->charged ? c->granules * p->store.granule : 0;
        }
    }
    return NULL;
}

static const char *walk_indexes(const range_index *zones, census *listed) {
    for (unsigned zone = 0; zone < ZONES; zone++) {
        PASS_ON(index_check(&zones[zone]));
        listed->indexed_bytes += zones[zone].bytes;
    }
    return NULL;
}

static const char *walk_waiting(const block *list, census *listed) {
    for (const block *b = list; b; b = b->link) {
        REQUIRE(block_held_by(b, NULL), "a waiting block has a holder");
        listed->waiting_bytes += b->size;
    }
    return NULL;
}

static const char *walk_barriers(const pool *p, const barrier *list, census *listed) {
    for (const barrier *b = list; b; b = b->next) {
        PASS_ON(walk_waiting(b->blocks, listed));
        for (const use *u = b->uses; u; u = u->next) {
            if (block_held_by(u->block, &p->withheld) && u->block->count > 1) {
                continue;
            }
            REQUIRE(block_held_by(u->block, NULL) && u->block->count > 0,
                    "a barrier waits on a block that does not");
            listed->shared_bytes += (double)u->block->size / u->block->count;
        }
    }
    return NULL;
}

static const char *walk_holders(const pool *p, census *listed) {
    PASS_ON(walk_indexes(p->idle, listed));
    PASS_ON(walk_indexes(p->gaps, listed));
    for (const lane *l = p->all_lanes; l; l = l->next_of_all) {
        PASS_ON(walk_indexes(l->free, listed));
        size_t shelved = 0;
        PASS_ON(l->shelf ? shelf_check(l->shelf, (uintptr_t)l | HOLDER_LIVE, &shelved) : NULL);
        listed->live_blocks += shelved;
        REQUIRE(l->logged < LOG_LENGTH, "a lane's log has overflowed");
        REQUIRE(l->account.credit == 0 || (l->account.credit > 0 && l->account.listed),
                "an account is in debt, or has credit that the ledger cannot find");
        REQUIRE(l->account.listed || (l->account.reported.allocations == l->account.allocations &&
                                      l->account.reported.frees == l->account.frees),
                "an account has counts that the ledger cannot find");
        listed->live_blocks += l->account.allocations - l->account.frees;
    }
    for (const lane *l = p->spare_lanes; l; l = l->next) {
        REQUIRE(lane_free_bytes(l) == 0, "a retired lane has blocks");
    }
    PASS_ON(walk_waiting(p->doomed, listed));
    PASS_ON(walk_barriers(p, p->barriers.recorded, listed));
    PASS_ON(walk_barriers(p, p->barriers.unrecorded, listed));
    return walk_barriers(p, p->barriers.graphs, listed);
}

static const char *check(pool *p) {
    census seen = {0};
    census listed = {0};
    PASS_ON(walk_holders(p, &listed)); /* first: it updates the records of shelved blocks */
    PASS_ON(walk_segments(p, &seen));
    REQUIRE(seen.indexed_bytes == listed.indexed_bytes, "a free block is in no index");
    REQUIRE(seen.waiting_bytes == listed.waiting_bytes + (size_t)(listed.shared_bytes + 0.5),
            "a waiting block is behind no barrier");
    REQUIRE(seen.withheld_bytes == p->withheld, "the count of withheld bytes is wrong");
    REQUIRE(seen.live_blocks == listed.live_blocks, "the count of live blocks is wrong");
    REQUIRE(seen.live_bytes == ledger_read(&p->ledger).live, "the count of live bytes is wrong");
    REQUIRE(seen.held_bytes == p->store.held, "the count of held bytes is wrong");
    REQUIRE(seen.held_bytes <= store_capacity(&p->store), "more is held than the limit allows");
    for (unsigned zone = 0; zone < ZONES; zone++) {
        REQUIRE(seen.mapped_bytes[zone] == p->zone_mapped[zone], "a zone's size is wrong");
    }
    return NULL;
}

cairn_status cairn_pool_check(cairn_pool p) {
    TRY(registry_check(__func__, p));
    pool_lock(p);
    const char *broken = check(p);
    pool_unlock(p);
    return broken ? FAIL(CAIRN_BAD_ARGUMENT, "the pool is damaged: %s", broken) : CAIRN_OK;
}
