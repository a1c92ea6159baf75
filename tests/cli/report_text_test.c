/* The report's text: the names of labels and sites, and the size of the page. */
#include "report/names.h"
#include "report_fixture.h"

#include <stdlib.h>

static void deep_and_long_labels_keep_their_inner_end(void) {
    FILE *file = start_trace();
    fputs("l,1,,,,,,,,,,'1\nl,1001,,,,,,,,,,'1\n", file);
    for (unsigned i = 2; i <= 1000; i++) {
        fprintf(file, "l,%u,,,,,,,,%u,,'%u\n", i, i - 1, i);
    }
    fprintf(file, "l,1002,,,,,,,,,,%0500d\nl,1003,,,,,,,,1002,,inner\n", 0);
    report *r = finish_trace(file);
    CHECK_EQ(r->facts.catalog.label_count, 1002);
    CHECK(strcmp(name_of_label(r, 3).text, "1 / 2 / 3") == 0);
    CHECK(strcmp(name_of_label(r, 1000).text,
                 "... / 993 / 994 / 995 / 996 / 997 / 998 / 999 / 1000") == 0);
    expect_text(name_of_label(r, 1001).text, "000...");
    CHECK(strcmp(name_of_label(r, 1002).text, "... / inner") == 0);
    report_free(r);
}

static void functions_lose_their_parameters(void) {
    static const char *const cases[][3] = {
        {"_Z1f", "(anonymous namespace)::f(std::vector<a<1> >&)\n/a/b.cu:3 (discriminator 2)\n",
         "b.cu:3 f"},
        {"_Z1f", "void n::box<int (*)(int)>::operator()(int)\nb.cu:3\n",
         "b.cu:3 void n::box::operator()"},
        {"_Z1f", "operator<<(a&, b)\nb.cu:3\n", "b.cu:3 operator<<"},
        {"_Z1f", "f(int)\n??:?\n", "app+0x10 f"},
        {"f", "nearest\n??:?\n", "app+0x10 f"},
        {"?", "nearest\n??:?\n", "app+0x10"},
        {"f", "g\n/usr/include/c++/12/vector:1\n", "vector:1 g"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        FILE *file = start_trace();
        fprintf(file, "s,1,,,,,,,,,,%s /bin/app+0x10\n", cases[i][0]);
        report *r = finish_trace(file);
        r->symbols.answers[0] = strdup(cases[i][1]);
        const site_name site = name_of_site(r, 1);
        expect_text(site.lines[0].text, cases[i][2]);
        CHECK(site.count == 1 && strlen(site.lines[0].text) == strlen(cases[i][2]));
        report_free(r);
    }
}

/* Unrolling and inlining give one line many addresses. Here two modules share a name instead. */
static void sites_that_read_alike_share_a_row(void) {
    FILE *file = start_trace();
    for (unsigned i = 1; i <= 3; i++) {
        fprintf(file, "s,%u,,,,,,,,,,f /%u/app+0x%u\na,%u,%u,0,1,1,0,device,%u\n", i, i, i / 2, i,
                i, i);
        fprintf(file, "c,,%u,0,1,1,0,pinned-device,%u,,%u\n", i, i, i);
    }
    report *r = finish_trace(file);
    const table *sites = &r->tables.of[0][BY_SITE];
    CHECK(sites->count == 2 && sites->rows[0].amount.bytes == 5 && r->tally.copy_count == 2);
    const copy_group *c = &r->tally.copies[r->tables.copies[0].item];
    CHECK(c->count == 2 && c->bytes == 5 && c->duration == 5);
    report_free(r);
}

static void a_wrapper_is_named_with_the_callers_that_differ(void) {
    static const char *const stacks[] = {"wxam", "wxbm", "wxbn", "wx", "vxam"};
    static const char *const titles[] = {"w from a", "w from b from m", "w from b from n", "w",
                                         "v"};
    FILE *file = start_trace();
    for (unsigned i = 0; i < 5; i++) {
        for (const char *frame = stacks[i]; *frame; frame++) {
            fprintf(file, "s,%u,,,,,,,,,,%c\n", i, *frame);
        }
    }
    report *r = finish_trace(file);
    for (unsigned i = 0; i < 5; i++) {
        CHECK(strcmp(title_of_site(r, i + 1).text, titles[i]) == 0);
    }
    report_free(r);
}

/* Every name is as long as can be and all markup, and every number is long. */
static void the_page_stays_small_at_worst(void) {
    char markup[200] = {0};
    memset(markup, '<', sizeof markup - 1);
    for (unsigned devices = 2; devices <= MAX_DEVICES; devices *= 32) {
        FILE *file = start_trace();
        for (unsigned i = 1; i <= 200 * (1 + SITE_LINES); i++) {
            fprintf(file, "%c,%u,,,,,,,,,,%s%u\n", i <= 200 ? 'l' : 's', 1 + i % 200, markup, i);
        }
        uint64_t seed = 1;
        for (wide i = 0, time = 1ULL << 60; i < 40000; i++, time += i % 8 ? 0 : 1ULL << 51) {
            const wide size = (1ULL << 50) + next_random(&seed) % (1ULL << 50);
            const wide named = 1 + i / devices % 200;
            fprintf(file, "a,%llu,%llu,0,%llu,1,%llu,device,%llu,%llu\n", i, size, time,
                    i % devices, named, named);
            fprintf(file, "h,,%llu,,%llu,1,%llu,device\n", size << 12, time, i % devices);
            fprintf(file, "x,,%llu,0,%llu,1,%llu,device,%llu,%llu,,%s%s\n", size, time, i % devices,
                    named, named, i < 39900 ? "" : markup, i < 39900 ? "" : markup);
            if (i >= 5000) {
                fprintf(file, "f,%llu,,0,%llu\n", i - 5000, time);
            }
        }
        report_free(finish_trace(file));
    }
}

RUN_TESTS(TEST(deep_and_long_labels_keep_their_inner_end), TEST(functions_lose_their_parameters),
          TEST(sites_that_read_alike_share_a_row),
          TEST(a_wrapper_is_named_with_the_callers_that_differ),
          TEST(the_page_stays_small_at_worst))
