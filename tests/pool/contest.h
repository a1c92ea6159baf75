/* Two owners contest the same memory. The first frees its blocks while a gate holds back its
 * writes to them. The second asks for as many, and writes as early as it is allowed to. If a write
 * of the first lands after that, the second finds it. */
#ifndef CAIRN_TESTS_CONTEST_H
#define CAIRN_TESTS_CONTEST_H

#include "pools.h"

typedef enum room { WITH_ROOM, AT_THE_LIMIT } room;

typedef struct contest {
    cairn_pool pool;
    size_t size;
    size_t count;
    void *blocks[256];
    gate held;
} contest;

typedef struct outcome {
    size_t corrupt_blocks;
    bool waited; /* the host or the second owner's stream waited for the gate's time to be up */
} outcome;

/* One size from each range that the pool keeps apart. */
extern const size_t contest_sizes[3];

/* The steps, in order. At the limit, the first owner's blocks fill the pool completely. */
void take_first(contest *match, size_t size, room space, cairn_stream stream);
void write_late(contest *match, cairn_stream stream, unsigned gate_milliseconds);
void mark_all(const contest *match, cairn_stream stream);
void free_all(const contest *match, cairn_stream stream);
void take_second(contest *match, cairn_stream stream);
void write_early(const contest *match, cairn_stream stream);
outcome judge(contest *match);

/* All the steps but marking, with one stream for each owner. */
outcome hand_over(size_t size, room space, cairn_stream first, cairn_stream second,
                  unsigned gate_milliseconds);

#endif
