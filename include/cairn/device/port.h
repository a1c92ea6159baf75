/* The few things that differ between CUDA and C11. On a CPU every operation is sequentially
 * consistent and a warp is one thread. On a GPU operations are relaxed, at the scope of the device,
 * and cairn_fence orders them. NVRTC has no standard headers, so none is used there. */
#ifndef CAIRN_DEVICE_PORT_H
#define CAIRN_DEVICE_PORT_H

typedef unsigned int cairn_u32;
typedef unsigned long long cairn_u64;

#if defined(__CUDACC__) || defined(__CUDA__)
#include "port_cuda.h"
#else
#include "port_c11.h"
#endif

CAIRN_INLINE cairn_u32 cairn_least(cairn_u32 a, cairn_u32 b) {
    return a < b ? a : b;
}

CAIRN_INLINE cairn_u32 cairn_most(cairn_u32 a, cairn_u32 b) {
    return a > b ? a : b;
}

/* For a word that many threads update: a load would make its cache line travel, and this does not.
 */
CAIRN_INLINE cairn_u32 cairn_peek(cairn_u32 *at) {
    return cairn_add(at, 0);
}

CAIRN_INLINE cairn_u32 cairn_rank_among(cairn_u32 peers) {
    return cairn_count_bits(peers & cairn_lower_lanes());
}

/* `count` bits, 1 to 32, from bit `first` up. */
CAIRN_INLINE cairn_u32 cairn_bits(cairn_u32 first, cairn_u32 count) {
    return (~0U >> (32 - count)) << first;
}

/* A set bit of `word`, which has one. Threads with different `turn`s pick different ones. */
CAIRN_INLINE cairn_u32 cairn_pick_bit(cairn_u32 word, cairn_u32 turn) {
    const cairn_u32 upper = word & (~0U << (turn % 32));
    return cairn_lowest_bit(upper ? upper : word);
}

#endif
