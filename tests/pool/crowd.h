/* Tens of thousands of small blocks on one stream, beside a model of them. */
#ifndef CAIRN_TESTS_CROWD_H
#define CAIRN_TESTS_CROWD_H

#include "pools.h"

enum { CROWD = 20000, STEPS = 120000, THREADS = 4, FIRST_OWNER = 0x0f0f0f0f };

/* Indexes that are multiples of this are few enough to be given work, one by one. */
enum { SAMPLE = 100 };

typedef struct member {
    void *ptr;
    size_t size;
} member;

typedef struct crowd {
    cairn_pool pool;
    cairn_stream stream;
    cairn_stream other;
    uint64_t seed;
    member *members;
    cairn_pool_stats expected;
} crowd;

size_t pick(crowd *c, size_t choices);

/* Mostly a few hundred bytes; now and then up to 128 KiB, or right at 64 KiB. */
size_t pick_size(crowd *c);

void note_allocation(crowd *c, size_t size);

void note_free(crowd *c, size_t size);

void admit(crowd *c, member *m, size_t size, cairn_stream stream);

void dismiss(crowd *c, member *m, cairn_stream stream);

void fill_vacancies(crowd *c, cairn_stream stream);

/* In an order that has nothing to do with their addresses. */
void dismiss_all(crowd *c, cairn_stream stream);

void compare_with_model(const crowd *c);

crowd gather_in(cairn_pool pool, uint64_t seed);

crowd gather(size_t limit, uint64_t seed);

void disperse(crowd *c);

size_t whole_words(size_t size);

void stamp_sample(const crowd *c, cairn_stream stream);

void check_sample(const crowd *c);

#endif
