#include "base/size.h"

#include <stdio.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Not tolower: in some locales it does not turn I into i. */
static bool take_letter(const char **text, char lower) {
    const bool found = (**text | 0x20) == lower;
    *text += found;
    return found;
}

static uint64_t take_unit(const char **text) {
    static const char prefixes[] = "kmgt";
    for (int power = 1; power <= 4; power++) {
        if (take_letter(text, prefixes[power - 1])) {
            const bool binary = take_letter(text, 'i');
            const uint64_t base = take_letter(text, 'b') && !binary ? 1000 : 1024;
            uint64_t unit = 1;
            for (int i = 0; i < power; i++) {
                unit *= base;
            }
            return unit;
        }
    }
    take_letter(text, 'b');
    return 1;
}

bool size_parse(const char *text, size_t *size) {
    text += strspn(text, blanks);
    if (!is_digit(*text)) {
        return false;
    }
    uint64_t whole = 0;
    for (; is_digit(*text); text++) {
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, *text - '0', &whole)) {
            return false;
        }
    }
    /* Six digits of a fraction times the largest unit still fit in 64 bits. */
    uint64_t fraction = 0;
    uint64_t scale = 1;
    if (*text == '.' && is_digit(text[1])) {
        for (text++; is_digit(*text); text++) {
            if (scale < 1000000) {
                fraction = (fraction * 10) + (uint64_t)(*text - '0');
                scale *= 10;
            }
        }
    }
    text += strspn(text, blanks);
    const uint64_t unit = take_unit(&text);
    const bool is_part_of_a_byte = unit == 1 && scale > 1;
    size_t bytes = 0;
    if (text[strspn(text, blanks)] != '\0' || is_part_of_a_byte ||
        __builtin_mul_overflow(whole, unit, &bytes) ||
        __builtin_add_overflow(bytes, fraction * unit / scale, &bytes)) {
        return false;
    }
    *size = bytes;
    return true;
}

size_text size_format(size_t size) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int power = 0;
    while (power < 6 && size >> (10 * (power + 1)) != 0) {
        power++;
    }
    const size_t unit = (size_t)1 << (10 * power);
    size_text out;
    if (size % unit == 0) {
        snprintf(out.text, sizeof out.text, "%zu %s", size / unit, units[power]);
    } else {
        snprintf(out.text, sizeof out.text, "%.2f %s", (double)size / (double)unit, units[power]);
    }
    return out;
}
