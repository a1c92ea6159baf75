#include "json.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Of the character that starts here, or 0 if it is not valid UTF-8. */
static size_t character_length(const unsigned char *at) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = 0;
    while (at[0] & (0x80U >> length)) {
        length++;
    }
    if (length < 2 || length > 4) {
        return length == 0;
    }
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0U) != 0x80) {
            return 0;
        }
        code = code << 6 | (at[i] & 0x3fU);
    }
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void json_print_string(const char *text) {
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const size_t length = character_length(at);
        if (length == 0) {
            fputs("\\ufffd", stdout);
        } else if (*at < ' ') {
            printf("\\u%04x", *at);
        } else if (*at == '"' || *at == '\\') {
            printf("\\%c", *at);
        } else {
            fwrite(at, 1, length, stdout);
        }
        at += length ? length : 1;
    }
    putchar('"');
}
