/* The driver's allocations that the drop-in knows of: those that the program has, and the idle ones
 * that it has freed. Each is whole and just as it was asked for, so whatever the driver says of it
 * is true. Nothing here calls the driver, and each function takes the lock itself. */
#ifndef CAIRN_PRELOAD_STOCK_H
#define CAIRN_PRELOAD_STOCK_H

#include "preload/home.h"

typedef enum item_kind {
    ITEM_DEVICE,
    ITEM_PITCHED,
    ITEM_PINNED,
    ITEM_ORDERED, /* from one of the driver's pools; this and the next are only counted */
    ITEM_PHYSICAL /* its address is its handle */
} item_kind;

/* What was asked for. An item is reused only for the same. */
typedef struct order {
    item_kind kind;
    unsigned flags;
    size_t row_bytes;
    size_t rows;
} order;

/* Its high bits are the well mixed ones. */
uint64_t order_hash(const order *o);

/* The memory of one device, or the host's. The sums change under the lock, but for `held`. */
typedef struct depot {
    atomic_size_t held;        /* the sizes of all its items */
    atomic_size_t idle;        /* of the idle ones */
    atomic_size_t idle_taken;  /* the least that the driver took for those */
    atomic_size_t idle_weight; /* the most that they can be keeping from others */
    struct item *oldest;       /* idle, by when they were freed */
    struct item *newest;
} depot;

enum { HOST_DEPOT = MAX_DEVICES };

extern depot depots[MAX_DEVICES + 1];

static inline int order_depot(const order *o, const home *h) {
    return o->kind == ITEM_PINNED ? HOST_DEPOT : h->context->device;
}

/* An item in hand belongs to one thread, and keeps its addresses. */
typedef enum item_state { ITEM_LIVE, ITEM_IDLE, ITEM_IN_HAND } item_state;

#define TICKET_DIRTY UINT64_MAX

typedef struct item {
    span place; /* first, so that a span is its item */
    span key;   /* while idle: a hash of the order, and the ticket */
    order order;
    size_t size;
    size_t pitch;
    int depot;
    home *home; /* NULL if physical */
    drv_id buffer_id;
    uint64_t ticket; /* of its clearing */
    item_state state;
    bool is_reusable;
    struct item *older;
    struct item *newer;
} item;

/* A copy of `model`, charged to its depot; NULL if that would pass `limit`, or without host memory.
 */
item *item_create(const item *model, size_t limit);
void item_destroy(item *it);

/* A small block can keep a whole granule in use. */
size_t item_weight(const item *it);

/* The least that the driver takes for an allocation. */
size_t stock_taken_for(size_t size);

/* Enters a live item. Any other that has its addresses must be gone, and is destroyed. */
void stock_add(item *it, uintptr_t address);

/* These take an item in hand, or give NULL. */
item *stock_take_live(uintptr_t address, bool is_physical);
item *stock_take_idle_at(uintptr_t address);
item *stock_take_clean(home *h, const order *wanted);
item *stock_take_dirty(home *h, const order *wanted);
item *stock_take_oldest(int which_depot, size_t weight_to_keep);

/* These end that. After the last, the item is as it was when created. */
void stock_lend(item *it);
void stock_shelve(item *it);
void stock_remove(item *it);

/* Whether some thread has in hand the block that starts there. */
bool stock_is_in_hand(uintptr_t address);

/* No block with a byte in the range will be reused. */
void stock_spoil(uintptr_t address, size_t size);

/* Destroys the items of contexts that are known to have ended. */
void stock_drop_the_dead(void);

/* NULL, or the invariant that is broken. No hook may be running. */
const char *stock_check(void);

#endif
