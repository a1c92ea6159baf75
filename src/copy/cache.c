#include "copy/cache.h"

#include "base/compiler.h"
#include "base/size.h"

#include <string.h>

#ifdef __x86_64__

#include <cpuid.h>
#include <emmintrin.h>

/* The hardware prefetches within each page, so walking several at once keeps more reads in flight.
 */
#define PAGE (4 * KIB)
#define STRIDE (4 * PAGE)

enum { PREFETCH_BYTES = 256 };

ALWAYS_INLINE void bypass_line(char *dst, const char *src) {
    enum { PARTS = CACHE_LINE / sizeof(__m128i) };
    __m128i parts[PARTS];
    _Pragma("GCC unroll 4") for (size_t i = 0; i < PARTS; i++) {
        parts[i] = _mm_loadu_si128((const __m128i *)src + i);
    }
    _Pragma("GCC unroll 4") for (size_t i = 0; i < PARTS; i++) {
        _mm_stream_si128((__m128i *)dst + i, parts[i]);
    }
}

void cache_bypass(char *dst, const char *src, size_t size) {
    /* Part of a line is quicker through the cache. */
    size_t at = round_up((uintptr_t)dst, CACHE_LINE) - (uintptr_t)dst;
    memcpy(dst, src, at);
    for (; at + STRIDE <= size; at += STRIDE) {
        for (size_t line = at; line < at + PAGE; line += CACHE_LINE) {
            _Pragma("GCC unroll 4") for (size_t page = 0; page < STRIDE; page += PAGE) {
                __builtin_prefetch((const void *)((uintptr_t)src + line + page + PREFETCH_BYTES));
                bypass_line(dst + line + page, src + line + page);
            }
        }
    }
    for (; at + CACHE_LINE <= size; at += CACHE_LINE) {
        bypass_line(dst + at, src + at);
    }
    memcpy(dst + at, src + at, size - at);
}

void cache_finish_bypass(void) {
    _mm_sfence();
}

bool cache_can_hand_over(void) {
    enum { UNKNOWN, ABSENT, PRESENT };
    static atomic_int state;
    if (LOAD_RELAXED(state) == UNKNOWN) {
        unsigned registers[4] = {0};
        __get_cpuid_count(7, 0, &registers[0], &registers[1], &registers[2], &registers[3]);
        STORE_RELAXED(state, registers[2] & bit_CLDEMOTE ? PRESENT : ABSENT);
    }
    return LOAD_RELAXED(state) == PRESENT;
}

void cache_hand_over(const char *start, size_t size) {
    for (size_t at = cache_can_hand_over() ? 0 : size; at < size; at += CACHE_LINE) {
        __asm__ volatile("cldemote (%0)" : : "r"(start + at) : "memory");
    }
}

#else

void cache_bypass(char *dst, const char *src, size_t size) {
    memcpy(dst, src, size);
}

void cache_finish_bypass(void) {}

bool cache_can_hand_over(void) {
    return false;
}

void cache_hand_over(const char *start, size_t size) {
    (void)start;
    (void)size;
}

#endif
