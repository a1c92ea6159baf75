/* What we ask of the compiler beyond C11. */
#ifndef CAIRN_BASE_COMPILER_H
#define CAIRN_BASE_COMPILER_H

#include <stdatomic.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

#define CACHE_LINE 64

#define LOAD_RELAXED(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define LOAD_ACQUIRE(object) atomic_load_explicit(&(object), memory_order_acquire)
#define STORE_RELAXED(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)
#define STORE_RELEASE(object, value) atomic_store_explicit(&(object), value, memory_order_release)

#endif
