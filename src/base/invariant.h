/* For checkers, which return NULL or the invariant that is broken. */
#ifndef CAIRN_BASE_INVARIANT_H
#define CAIRN_BASE_INVARIANT_H

#define REQUIRE(condition, broken)                                                                 \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return broken;                                                                         \
        }                                                                                          \
    } while (0)

#define PASS_ON(check)                                                                             \
    do {                                                                                           \
        const char *broken = (check);                                                              \
        REQUIRE(!broken, broken);                                                                  \
    } while (0)

#endif
