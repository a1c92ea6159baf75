/* Part of port.h; port_cuda.h says what each function is for. */
#ifndef CAIRN_DEVICE_PORT_C11_H
#define CAIRN_DEVICE_PORT_C11_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <time.h>

#define CAIRN_INLINE static inline __attribute__((unused))
#define CAIRN_OUTLINE static __attribute__((noinline, unused))
#define CAIRN_LOOP
#define CAIRN_UNROLLED
#define CAIRN_LOOP_BY_4

#ifdef __cplusplus
#define CAIRN_THREAD_LOCAL thread_local
#else
#define CAIRN_THREAD_LOCAL _Thread_local
#endif

// NOLINTBEGIN(bugprone-macro-parentheses,readability-non-const-parameter): types, and built-ins
#define CAIRN_LOAD(name, type)                                                                     \
    CAIRN_INLINE type name(const type *at) {                                                       \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                              \
    }
#define CAIRN_STORE(name, type)                                                                    \
    CAIRN_INLINE void name(type *at, type value) {                                                 \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                             \
    }
#define CAIRN_UPDATE(name, type, operation)                                                        \
    CAIRN_INLINE type name(type *at, type value) {                                                 \
        return operation(at, value, __ATOMIC_SEQ_CST);                                             \
    }
#define CAIRN_SWAP_IF(name, type)                                                                  \
    CAIRN_INLINE bool name(type *at, type expected, type value) {                                  \
        return __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_SEQ_CST,          \
                                           __ATOMIC_SEQ_CST);                                      \
    }

CAIRN_LOAD(cairn_load, cairn_u32)
CAIRN_LOAD(cairn_load64, cairn_u64)
CAIRN_LOAD(cairn_load_stale, cairn_u32)
CAIRN_LOAD(cairn_load_from_host, cairn_u64)
CAIRN_LOAD(cairn_load64_stale, cairn_u64)
CAIRN_STORE(cairn_store, cairn_u32)
CAIRN_STORE(cairn_store64, cairn_u64)
CAIRN_STORE(cairn_store_to_host, cairn_u64)
CAIRN_UPDATE(cairn_add, cairn_u32, __atomic_fetch_add)
CAIRN_UPDATE(cairn_add64, cairn_u64, __atomic_fetch_add)
CAIRN_UPDATE(cairn_add64_acquire, cairn_u64, __atomic_fetch_add)
CAIRN_UPDATE(cairn_and, cairn_u32, __atomic_fetch_and)
CAIRN_UPDATE(cairn_and_acquire, cairn_u32, __atomic_fetch_and)
CAIRN_UPDATE(cairn_or, cairn_u32, __atomic_fetch_or)
CAIRN_UPDATE(cairn_swap, cairn_u32, __atomic_exchange_n)
CAIRN_UPDATE(cairn_or_acquire, cairn_u32, __atomic_fetch_or)
CAIRN_UPDATE(cairn_swap64, cairn_u64, __atomic_exchange_n)
CAIRN_UPDATE(cairn_swap64_fenced, cairn_u64, __atomic_exchange_n)
CAIRN_SWAP_IF(cairn_swap_if, cairn_u32)
CAIRN_SWAP_IF(cairn_swap64_if, cairn_u64)

CAIRN_INLINE void cairn_store4(cairn_u32 *at, cairn_u32 value) {
    for (int i = 0; i < 4; i++) {
        __atomic_store_n(at + i, value, __ATOMIC_RELAXED);
    }
}
// NOLINTEND(bugprone-macro-parentheses,readability-non-const-parameter)

#undef CAIRN_LOAD
#undef CAIRN_STORE
#undef CAIRN_UPDATE
#undef CAIRN_SWAP_IF

CAIRN_INLINE cairn_u32 cairn_lower(cairn_u32 *at, cairn_u32 value) {
    cairn_u32 old = cairn_load(at);
    while (old > value && !cairn_swap_if(at, old, value)) {
        old = cairn_load(at);
    }
    return old;
}

CAIRN_INLINE cairn_u32 cairn_raise(cairn_u32 *at, cairn_u32 value) {
    cairn_u32 old = cairn_load(at);
    while (old < value && !cairn_swap_if(at, old, value)) {
        old = cairn_load(at);
    }
    return old;
}

CAIRN_INLINE void cairn_fence(void) {}

CAIRN_INLINE void cairn_fence_for_host(void) {}

CAIRN_INLINE void cairn_release(void) {}

CAIRN_INLINE void cairn_copy16(void *to, const void *from) {
    memcpy(to, from, 16);
}

CAIRN_INLINE cairn_u32 cairn_count_bits(cairn_u32 word) {
    return (cairn_u32)__builtin_popcount(word);
}

CAIRN_INLINE cairn_u32 cairn_highest_bit(cairn_u32 word) {
    return 31U - (cairn_u32)__builtin_clz(word);
}

CAIRN_INLINE cairn_u32 cairn_lowest_bit(cairn_u32 word) {
    return (cairn_u32)__builtin_ctz(word);
}

CAIRN_INLINE cairn_u32 cairn_divide(cairn_u32 dividend, cairn_u32 divisor) {
    return dividend / divisor; // NOLINT(clang-analyzer-core.DivideZero): sizes are never 0
}

CAIRN_INLINE cairn_u32 cairn_microseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (cairn_u32)((now.tv_sec * 1000000) + (now.tv_nsec / 1000));
}

CAIRN_INLINE void cairn_pause(cairn_u32 nanoseconds) {
    (void)nanoseconds;
    sched_yield();
}

CAIRN_INLINE cairn_u32 cairn_lane(void) {
    return 0;
}

CAIRN_INLINE cairn_u32 cairn_lower_lanes(void) {
    return 0;
}

CAIRN_INLINE cairn_u32 cairn_seat(void) {
    static CAIRN_THREAD_LOCAL char here;
    return (cairn_u32)((cairn_u64)(size_t)&here * 0x9e3779b97f4a7c15U >> 50);
}

CAIRN_INLINE cairn_u32 cairn_noise(void) {
    static CAIRN_THREAD_LOCAL cairn_u32 calls;
    return (++calls + cairn_seat()) * 0x9e3779b9U >> 12;
}

CAIRN_INLINE cairn_u32 cairn_warp(void) {
    return 1;
}

CAIRN_INLINE void cairn_warp_join(cairn_u32 warp) {
    (void)warp;
}

CAIRN_INLINE void cairn_warp_rejoin(cairn_u32 warp) {
    (void)warp;
}

CAIRN_INLINE cairn_u32 cairn_warp_where(cairn_u32 warp, bool condition) {
    return condition ? warp : 0;
}

CAIRN_INLINE cairn_u32 cairn_warp_match64(cairn_u32 warp, cairn_u64 key) {
    (void)key;
    return warp;
}

CAIRN_INLINE cairn_u32 cairn_warp_match(cairn_u32 warp, cairn_u32 key) {
    return cairn_warp_match64(warp, key);
}

CAIRN_INLINE cairn_u64 cairn_warp_share(cairn_u32 warp, cairn_u64 value, cairn_u32 lane) {
    (void)warp;
    (void)lane;
    return value;
}

CAIRN_INLINE cairn_u32 cairn_warp_union(cairn_u32 warp, cairn_u32 bits) {
    (void)warp;
    return bits;
}

#endif
