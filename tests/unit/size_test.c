#include "base/size.h"
#include "check.h"

#include <string.h>

static void sizes_read_as_people_write_them(void) {
    static const struct {
        const char *text;
        size_t size;
    } sizes[] = {{"0", 0},
                 {"4096", 4096},
                 {"7B", 7},
                 {"8GiB", 8 * GIB},
                 {"8gib", 8 * GIB},
                 {"8Gi", 8 * GIB},
                 {"8G", 8 * GIB},
                 {" 512 m\r\n", 512 * MIB},
                 {"1.5GB", 1500000000},
                 {"0.25KiB", 256},
                 {"2kB", 2000},
                 {"1TiB", 1024 * GIB},
                 {"18446744073709551615", SIZE_MAX}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t size = 1;
        CHECK(size_parse(sizes[i].text, &size));
        CHECK_EQ(size, sizes[i].size);
    }
}

static void other_text_is_refused(void) {
    static const char *const texts[] = {
        "",    "GiB", "-1",   "+1",  "1.5", "1,5GiB", "1.GiB",       "8GiBs",
        "8 8", "1e9", "0x10", "8iB", "50%", "8PiB",   "16777216TiB", "18446744073709551616"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        size_t size = 1;
        CHECK(!size_parse(texts[i], &size));
        CHECK_EQ(size, 1);
    }
}

static void sizes_print_in_their_largest_unit(void) {
    CHECK(strcmp(SIZE_TEXT(0), "0 B") == 0);
    CHECK(strcmp(SIZE_TEXT(1023), "1023 B") == 0);
    CHECK(strcmp(SIZE_TEXT(64 * MIB), "64 MiB") == 0);
    CHECK(strcmp(SIZE_TEXT(3 * GIB / 2), "1.50 GiB") == 0);
    CHECK(strcmp(SIZE_TEXT(SIZE_MAX), "16.00 EiB") == 0);
}

RUN_TESTS(TEST(sizes_read_as_people_write_them), TEST(other_text_is_refused),
          TEST(sizes_print_in_their_largest_unit))
