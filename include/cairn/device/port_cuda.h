/* Part of port.h. */
#ifndef CAIRN_DEVICE_PORT_CUDA_H
#define CAIRN_DEVICE_PORT_CUDA_H

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "cairn needs threads that are scheduled independently: build for sm_75 or later"
#endif

#define CAIRN_INLINE static __device__ __forceinline__
#define CAIRN_OUTLINE static __device__ __noinline__ __attribute__((unused))
/* Unrolling costs every caller registers. */
#define CAIRN_LOOP _Pragma("unroll 1")
#define CAIRN_UNROLLED _Pragma("unroll")
#define CAIRN_LOOP_BY_4 _Pragma("unroll 4")

#define CAIRN_LOAD(name, type, ptx, constraint)                                                    \
    CAIRN_INLINE type name(const type *at) {                                                       \
        type value;                                                                                \
        asm volatile(ptx " %0, [%1];" : "=" constraint(value) : "l"(at) : "memory");               \
        return value;                                                                              \
    }
#define CAIRN_STORE(name, type, ptx, constraint)                                                   \
    CAIRN_INLINE void name(type *at, type value) {                                                 \
        asm volatile(ptx " [%0], %1;" ::"l"(at), constraint(value) : "memory");                    \
    }
#define CAIRN_UPDATE(name, type, ptx, constraint)                                                  \
    CAIRN_INLINE type name(type *at, type value) {                                                 \
        type old;                                                                                  \
        asm volatile(ptx " %0, [%1], %2;"                                                          \
                     : "=" constraint(old)                                                         \
                     : "l"(at), constraint(value)                                                  \
                     : "memory");                                                                  \
        return old;                                                                                \
    }
#define CAIRN_SWAP_IF(name, type, ptx, constraint)                                                 \
    CAIRN_INLINE bool name(type *at, type expected, type value) {                                  \
        type old;                                                                                  \
        asm volatile(ptx " %0, [%1], %2, %3;"                                                      \
                     : "=" constraint(old)                                                         \
                     : "l"(at), constraint(expected), constraint(value)                            \
                     : "memory");                                                                  \
        return old == expected;                                                                    \
    }

CAIRN_LOAD(cairn_load, cairn_u32, "ld.relaxed.gpu.global.u32", "r")
CAIRN_LOAD(cairn_load64, cairn_u64, "ld.relaxed.gpu.global.u64", "l")
CAIRN_LOAD(cairn_load_stale, cairn_u32, "ld.relaxed.cta.global.u32", "r")
CAIRN_LOAD(cairn_load_from_host, cairn_u64, "ld.acquire.sys.global.u64", "l")
CAIRN_LOAD(cairn_load64_stale, cairn_u64, "ld.relaxed.cta.global.u64", "l")
CAIRN_STORE(cairn_store, cairn_u32, "st.relaxed.gpu.global.u32", "r")
CAIRN_STORE(cairn_store64, cairn_u64, "st.relaxed.gpu.global.u64", "l")
CAIRN_STORE(cairn_store_to_host, cairn_u64, "st.relaxed.sys.global.u64", "l")
CAIRN_UPDATE(cairn_add, cairn_u32, "atom.relaxed.gpu.global.add.u32", "r")
CAIRN_UPDATE(cairn_add64, cairn_u64, "atom.relaxed.gpu.global.add.u64", "l")
CAIRN_UPDATE(cairn_add64_acquire, cairn_u64, "atom.acquire.gpu.global.add.u64", "l")
CAIRN_UPDATE(cairn_and, cairn_u32, "atom.relaxed.gpu.global.and.b32", "r")
CAIRN_UPDATE(cairn_and_acquire, cairn_u32, "atom.acquire.gpu.global.and.b32", "r")
CAIRN_UPDATE(cairn_or, cairn_u32, "atom.relaxed.gpu.global.or.b32", "r")
CAIRN_UPDATE(cairn_or_acquire, cairn_u32, "atom.acquire.gpu.global.or.b32", "r")
CAIRN_UPDATE(cairn_lower, cairn_u32, "atom.relaxed.gpu.global.min.u32", "r")
CAIRN_UPDATE(cairn_raise, cairn_u32, "atom.relaxed.gpu.global.max.u32", "r")
CAIRN_UPDATE(cairn_swap, cairn_u32, "atom.relaxed.gpu.global.exch.b32", "r")
CAIRN_UPDATE(cairn_swap64, cairn_u64, "atom.relaxed.gpu.global.exch.b64", "l")
CAIRN_UPDATE(cairn_swap64_fenced, cairn_u64, "atom.acq_rel.gpu.global.exch.b64", "l")
CAIRN_SWAP_IF(cairn_swap_if, cairn_u32, "atom.relaxed.gpu.global.cas.b32", "r")
CAIRN_SWAP_IF(cairn_swap64_if, cairn_u64, "atom.relaxed.gpu.global.cas.b64", "l")

#undef CAIRN_LOAD
#undef CAIRN_STORE
#undef CAIRN_UPDATE
#undef CAIRN_SWAP_IF

CAIRN_INLINE void cairn_fence(void) {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

/* The same, for what the host reads and writes too. */
CAIRN_INLINE void cairn_fence_for_host(void) {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}

/* Orders only what comes before it, and so leaves the SM's cache alone. */
CAIRN_INLINE void cairn_release(void) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 13
    asm volatile("fence.release.gpu;" ::: "memory");
#else
    cairn_fence();
#endif
}

/* Sets four words, 16-byte aligned, that no other thread is using. */
CAIRN_INLINE void cairn_store4(cairn_u32 *at, cairn_u32 value) {
    asm volatile("st.global.v4.u32 [%0], {%1, %1, %1, %1};" ::"l"(at), "r"(value) : "memory");
}

CAIRN_INLINE void cairn_copy16(void *to, const void *from) {
    *(uint4 *)to = *(const uint4 *)from;
}

CAIRN_INLINE cairn_u32 cairn_count_bits(cairn_u32 word) {
    return (cairn_u32)__popc(word);
}

CAIRN_INLINE cairn_u32 cairn_highest_bit(cairn_u32 word) {
    return 31U - (cairn_u32)__clz((int)word);
}

CAIRN_INLINE cairn_u32 cairn_lowest_bit(cairn_u32 word) {
    return (cairn_u32)__ffs((int)word) - 1;
}

/* Exact for dividends up to 2^17. */
CAIRN_INLINE cairn_u32 cairn_divide(cairn_u32 dividend, cairn_u32 divisor) {
    float quotient;
    asm("div.approx.ftz.f32 %0, %1, %2;"
        : "=f"(quotient)
        : "f"((float)dividend + 0.5F), "f"((float)divisor));
    return (cairn_u32)quotient;
}

/* Wraps after about 73 minutes. */
CAIRN_INLINE cairn_u32 cairn_microseconds(void) {
    cairn_u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return (cairn_u32)(time >> 10);
}

CAIRN_INLINE void cairn_pause(cairn_u32 nanoseconds) {
    asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}

CAIRN_INLINE cairn_u32 cairn_lane(void) {
    cairn_u32 lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

CAIRN_INLINE cairn_u32 cairn_lower_lanes(void) {
    cairn_u32 lanes;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes));
    return lanes;
}

/* Nearly tells resident warps apart; the low 7 bits nearly tell their SMs apart. */
CAIRN_INLINE cairn_u32 cairn_seat(void) {
    cairn_u32 sm;
    cairn_u32 warp;
    asm("mov.u32 %0, %%smid;" : "=r"(sm));
    asm("mov.u32 %0, %%warpid;" : "=r"(warp));
    return (warp << 7) + sm;
}

/* Differs from call to call and from thread to thread. */
CAIRN_INLINE cairn_u32 cairn_noise(void) {
    cairn_u32 clock;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(clock));
    return (clock + (cairn_seat() << 5) + cairn_lane()) * 0x9e3779b9U >> 12;
}

/* The lanes that are here together. Every one of them must make the calls that name them, and at
 * once: across a wait, lanes with different masks can be merged, while the compiled code takes a
 * mask to be the same for all. */
CAIRN_INLINE cairn_u32 cairn_warp(void) {
    return __activemask();
}

CAIRN_INLINE void cairn_warp_join(cairn_u32 warp) {
    __syncwarp(warp);
}

/* May follow a wait: adding the lane's own bit changes nothing, but hides that the mask was once
 * the same for all. */
CAIRN_INLINE void cairn_warp_rejoin(cairn_u32 warp) {
    __syncwarp(warp | 1U << cairn_lane());
}

CAIRN_INLINE cairn_u32 cairn_warp_where(cairn_u32 warp, bool condition) {
    return __ballot_sync(warp, condition);
}

CAIRN_INLINE cairn_u32 cairn_warp_match(cairn_u32 warp, cairn_u32 key) {
    return __match_any_sync(warp, key);
}

CAIRN_INLINE cairn_u32 cairn_warp_match64(cairn_u32 warp, cairn_u64 key) {
    return __match_any_sync(warp, key);
}

CAIRN_INLINE cairn_u64 cairn_warp_share(cairn_u32 warp, cairn_u64 value, cairn_u32 lane) {
    return __shfl_sync(warp, value, (int)lane);
}

CAIRN_INLINE cairn_u32 cairn_warp_union(cairn_u32 warp, cairn_u32 bits) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_or_sync(warp, bits);
#else
    cairn_u32 all = 0;
    CAIRN_LOOP for (cairn_u32 rest = __ballot_sync(warp, bits != 0); rest; rest &= rest - 1) {
        all |= __shfl_sync(warp, bits, (int)cairn_lowest_bit(rest));
    }
    return all;
#endif
}

#endif
