/* The _ptds and _ptsz functions: each calls its plain form, with stream 0 meaning the per-thread
 * stream for the length of that call. */
#include "exports.h"
#include "thread.h"

#define PARAMETERS_1(A) A a
#define PARAMETERS_2(A, B) A a, B b
#define PARAMETERS_3(A, B, C) A a, B b, C c
#define PARAMETERS_4(A, B, C, D) A a, B b, C c, D d
#define PARAMETERS_5(A, B, C, D, E) A a, B b, C c, D d, E e
#define PARAMETERS_6(A, B, C, D, E, F) A a, B b, C c, D d, E e, F f
#define PARAMETERS_7(A, B, C, D, E, F, G) A a, B b, C c, D d, E e, F f, G g

#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c
#define ARGUMENTS_4 a, b, c, d
#define ARGUMENTS_5 a, b, c, d, e
#define ARGUMENTS_6 a, b, c, d, e, f
#define ARGUMENTS_7 a, b, c, d, e, f, g

/* The macro above, of those that start with `prefix`, for this many parameters. */
#define EIGHTH(a, b, c, d, e, f, g, chosen, ...) chosen
#define BY_COUNT(prefix, ...)                                                                      \
    EIGHTH(__VA_ARGS__, prefix##7, prefix##6, prefix##5, prefix##4, prefix##3, prefix##2,          \
           prefix##1, none)

#define DEFINE_FORM(exported, suffix, ...)                                                         \
    drv_result exported##suffix(BY_COUNT(PARAMETERS_, __VA_ARGS__)(__VA_ARGS__)) {                 \
        this_thread.zero_is_per_thread = true;                                                     \
        const drv_result result = exported(BY_COUNT(ARGUMENTS_, __VA_ARGS__));                     \
        this_thread.zero_is_per_thread = false;                                                    \
        return result;                                                                             \
    }

DRV_PER_THREAD_FORMS(DEFINE_FORM)
