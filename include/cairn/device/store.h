/* Storing the elements of a push. A warp's store costs as much as the separate pieces that it
 * writes, however small. So where all lanes push many words to places that adjoin, each crew of
 * eight lanes trades words until a store of theirs writes one piece. */
#ifndef CAIRN_DEVICE_STORE_H
#define CAIRN_DEVICE_STORE_H

#include "port.h"

#if defined(__CUDACC__) || defined(__CUDA__)

#define CAIRN_CREW 8U

/* A word is 4, 8 or 16 bytes wide, and aligned to that. */
typedef struct __attribute__((aligned(16))) cairn_word {
    cairn_u32 parts[4];
} cairn_word;

CAIRN_INLINE void cairn_move_word(void *to, const void *from, size_t width) {
    if (width == 16) {
        memcpy(__builtin_assume_aligned(to, 16), __builtin_assume_aligned(from, 16), 16);
    } else if (width == 8) {
        memcpy(__builtin_assume_aligned(to, 8), __builtin_assume_aligned(from, 8), 8);
    } else {
        memcpy(__builtin_assume_aligned(to, 4), __builtin_assume_aligned(from, 4), 4);
    }
}

/* Word i of a crew's lane k trades places with word k of lane i. */
CAIRN_INLINE void cairn_transpose(cairn_word *words, size_t width) {
    CAIRN_UNROLLED for (cairn_u32 bit = 1; bit < CAIRN_CREW; bit *= 2) {
        const bool is_upper = cairn_lane() & bit;
        CAIRN_UNROLLED for (cairn_u32 i = 0; i < CAIRN_CREW; i++) {
            CAIRN_UNROLLED for (cairn_u32 part = 0; part < width / 4 && !(i & bit); part++) {
                const cairn_u32 low = words[i].parts[part];
                const cairn_u32 high = words[i | bit].parts[part];
                const cairn_u32 traded = __shfl_xor_sync(~0U, is_upper ? low : high, (int)bit);
                words[i].parts[part] = is_upper ? traded : low;
                words[i | bit].parts[part] = is_upper ? high : traded;
            }
        }
    }
}

/* Whether all lanes are here, with one size, and each one's bytes follow the last one's. */
CAIRN_INLINE bool cairn_warp_adjoins(const char *to, size_t size) {
    return cairn_warp() == ~0U && cairn_warp_match64(~0U, size) == ~0U &&
           cairn_warp_match64(~0U, (size_t)to - (cairn_lane() * size)) == ~0U;
}

/* Stores the first `shared` bytes, which are whole rounds, of each lane's `size`. */
CAIRN_INLINE void cairn_store_as_crews(char *to, const char *from, size_t size, size_t shared,
                                       size_t width) {
    const size_t place = cairn_lane() % CAIRN_CREW;
    char *first = to - (place * size) + (place * width);
    CAIRN_UNROLLED for (size_t done = 0; done < shared; done += CAIRN_CREW * width) {
        cairn_word words[CAIRN_CREW];
        CAIRN_UNROLLED for (size_t i = 0; i < CAIRN_CREW; i++) {
            cairn_move_word(&words[i], from + done + (i * width), width);
        }
        cairn_transpose(words, width);
        CAIRN_UNROLLED for (size_t i = 0; i < CAIRN_CREW; i++) {
            cairn_move_word(first + (i * size) + done, &words[i], width);
        }
    }
    cairn_warp_join(
        ~0U); /* a lane may now read or publish its elements as if it had written them */
}

/* Both sides are aligned to `alignment`, a constant, of which `size` is a multiple. With a constant
 * size too, a source that is in registers stays there. */
CAIRN_INLINE void cairn_store_pushed(char *__restrict__ to, const char *__restrict__ from,
                                     size_t size, size_t alignment) {
    if (alignment < 4) {
        memcpy(to, from, size);
        return;
    }
    const size_t width = alignment < 16 ? alignment : 16;
    const size_t shared = size / (CAIRN_CREW * width) * (CAIRN_CREW * width);
    if (shared > 0 && cairn_warp_adjoins(to, size)) {
        cairn_store_as_crews(to, from, size, shared, width);
    } else {
        CAIRN_UNROLLED for (size_t done = 0; done < shared; done += width) {
            cairn_move_word(to + done, from + done, width);
        }
    }
    CAIRN_UNROLLED for (size_t done = shared; done < size; done += width) {
        cairn_move_word(to + done, from + done, width);
    }
}

#else

CAIRN_INLINE void cairn_store_pushed(char *to, const char *from, size_t size, size_t alignment) {
    (void)alignment;
    if (size > 0) {
        memcpy(to, from, size);
    }
}

#endif

#endif
