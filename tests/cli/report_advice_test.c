/* The report's advice: each rule, at its threshold and just short of it. */
#include "report_fixture.h"

static FILE *start_with_origin(void) {
    FILE *file = start_trace();
    fputs("l,1,,,,,,,,,,'work\ns,1,,,,,,,,,,'step /absent/app+0x10\n", file);
    return file;
}

/* A NULL kind expects none. */
static void expect_advice(FILE *file, const char *kind, const char *text) {
    report *r = finish_trace(file);
    CHECK_EQ(r->advice_count, kind != NULL);
    if (kind) {
        expect_text(r->advice[0].kind, kind);
        char all[2048];
        snprintf(all, sizeof all, "%s %s", r->advice[0].evidence, r->advice[0].remedy);
        expect_text(all, text);
    }
    report_free(r);
}

static FILE *loop_of(unsigned turns, unsigned at_once, const char *from) {
    FILE *file = start_with_origin();
    for (unsigned i = 0; i < turns + at_once; i++) {
        if (i >= at_once) {
            fprintf(file, "f,%u,,0,1\n", i - at_once);
        }
        if (i < turns) {
            fprintf(file, "a,%u,4194304,0,1,1,2,device%s\n", i, from);
        }
    }
    return file;
}

static void advises_on_loops(void) {
    expect_advice(loop_of(10000, 1, ",1,1"), "loop",
                  "4.00 MiB on device 2 were allocated 10,000 times at app+0x10 step under the "
                  "label 'work', with at most 1 live at once.");
    expect_advice(loop_of(1000, 50, ",1"), "loop", "1,000 times");
    expect_advice(loop_of(1000, 51, ",1"), NULL, NULL);
    expect_advice(loop_of(999, 1, ",1"), NULL, NULL);
    expect_advice(loop_of(1000, 2, ""), "loop", "1,000 times");
    expect_advice(loop_of(1000, 3, ""), NULL, NULL);
}

/* In a run of 100 turns, each with a label of its own. */
static FILE *leak_during(unsigned first, unsigned last, unsigned every) {
    FILE *file = start_with_origin();
    for (unsigned i = 0; i < 100; i++) {
        fprintf(file, "l,%u,,,,,,,,,,turn %u\n", i + 2, i);
        fprintf(file, "a,scratch,1,0,%u,1,,pinned\nf,scratch,1,0,%u\n", i, i);
        if (i >= first && i <= last && i % every == 0) {
            fprintf(file, "a,%u,1024,0,%u,1,,pinned,1,%u\n", i, i, i + 2);
        } else {
            fprintf(file, "a,other,1,0,%u,1,,pinned\nf,other,1,0,%u\n", i, i);
        }
    }
    return file;
}

/* All comes in a burst, after a long pause. */
static FILE *late_burst(bool has_other_work) {
    FILE *file = start_with_origin();
    fputs("a,first,1,0,0,1,0,device\n", file);
    for (unsigned i = 0; i < 20; i++) {
        fprintf(file, "a,%u,1,0,1000,1,0,device,1\n%s", i,
                has_other_work ? "a,x,1,0,1000,1,0,device\nf,x,1,0,1000\n" : "");
    }
    return file;
}

static FILE *nameless_growth(unsigned early_spike) {
    FILE *file = start_trace();
    fprintf(file, "a,spike,%u,0,0,1,0,device\nf,spike,,0,0\n", early_spike);
    for (unsigned i = 0; i < 100; i++) {
        fprintf(file, "a,%u,1,0,%u,1,0,device\n", i, i);
    }
    return file;
}

/* As in Python. What the site allocates under another label is no part of the leak. */
static FILE *leak_at_the_only_site(void) {
    FILE *file = start_with_origin();
    fputs("l,2,,,,,,,,,,'model\na,weights,1000,0,0,1,0,device,1,2\n", file);
    for (unsigned i = 0; i < 20; i++) {
        fprintf(file, "a,%u,1,0,%u,1,0,device,1,1\n", i, i);
    }
    return file;
}

static void advises_on_leaks(void) {
    expect_advice(late_burst(true), "leak", "20 blocks at app+0x10 step");
    expect_advice(late_burst(false), NULL, NULL);
    expect_advice(nameless_growth(99), "leak", "100 B on device 0 in 100 blocks were never freed");
    expect_advice(nameless_growth(100), NULL, NULL);
    expect_advice(leak_during(50, 99, 1), "leak",
                  "50.0 KiB of pinned memory in 50 blocks at app+0x10 step were never freed");
    expect_advice(leak_at_the_only_site(), "leak",
                  "20 B on device 0 in 20 blocks at app+0x10 step under the label 'work' were");
    expect_advice(leak_during(0, 99, 11), "leak", "10 blocks");
    expect_advice(leak_during(0, 99, 12), NULL, NULL);
    expect_advice(leak_during(60, 99, 1), NULL, NULL);
    expect_advice(leak_during(0, 79, 1), NULL, NULL);
}

static FILE *copies_of(unsigned count, unsigned size, const char *route, unsigned each_ns) {
    FILE *file = start_with_origin();
    for (unsigned i = 0; i < count; i++) {
        fprintf(file, "c,,%u,0,1000000000,1,1,%s,1,,%u\n", size, route, each_ns);
    }
    return file;
}

static void advises_on_copies(void) {
    expect_advice(copies_of(4, 1 << 30, "device-pageable", 100000000), "pageable_copies",
                  "400 ms, 40% of the run, on 4 large copies of 4.00 GiB in all (10.7 GB/s). Those "
                  "from device 1 to pageable at app+0x10 step took 400 ms.");
    expect_advice(copies_of(1, 65536, "pageable-device", 10000000), "pageable_copies",
                  "1 large copy");
    expect_advice(copies_of(1, 65536, "pageable-device", 9999999), NULL, NULL);
    expect_advice(copies_of(4, 1 << 30, "pinned-device", 100000000), NULL, NULL);
    expect_advice(copies_of(1000, 512, "pageable-device", 20000), "small_copies",
                  "1,000 copies from pageable to device 1 at app+0x10 step, of 512 B on average, "
                  "took 20.0 ms, 2% of the run.");
    expect_advice(copies_of(999, 512, "pageable-device", 20000), NULL, NULL);
}

static FILE *holding_of(unsigned live_mib, unsigned held_mib, unsigned releases, const char *end) {
    FILE *file = start_with_origin();
    for (unsigned i = 0; i <= releases; i++) {
        fprintf(file, "h,,0,,1,1,0,device\nh,,%llu,,1,1,0,device\n", (wide)held_mib << 20);
    }
    fprintf(file, "a,1,%llu,0,1,1,0,device\n%s", (wide)live_mib << 20, end);
    return file;
}

static void advises_on_held_memory(void) {
    expect_advice(holding_of(256, 320, 0, ""), "waste",
                  "Up to 320 MiB on device 0 were held, though at most 256 MiB were live.");
    expect_advice(holding_of(260, 324, 0, ""), NULL, NULL);
    expect_advice(holding_of(1, 64, 0, ""), NULL, NULL);
    expect_advice(holding_of(8, 8, 20, ""), "churn", "fell 20 times, in all by 20 times its peak");
    expect_advice(holding_of(8, 8, 19, ""), NULL, NULL);
}

/* It gets over many failures and its peak, dies of another failure, and cleans up. */
static FILE *late_failure(void) {
    FILE *file = start_with_origin();
    for (unsigned i = 0; i < 20; i++) {
        fputs("x,,9999,0,0,1,0,device\n", file);
    }
    fputs("a,1,900,0,1,1,0,device\nf,1,,0,2\na,2,100,0,3,1,0,device\na,3,300,0,4,1,0,device,1,1\n"
          "x,,700,0,5,1,0,device,1\nf,3,,0,6\n",
          file);
    return file;
}

static void advises_on_the_last_failure(void) {
    expect_advice(
        late_failure(), "failure",
        "After 5 ns, with 400 B live, there was no room for 700 B on device 0 at app+0x10 "
        "step. The largest part was 300 B in 1 block at app+0x10 step under the label "
        "'work'. The request was larger than all that was live.");
    expect_advice(holding_of(8, 8, 0, "x,,1,0,2,1,0,device\na,2,1,0,3,1,0,device\n"), "failure",
                  "The program went on, to 1 more allocation.");
    expect_advice(holding_of(8, 9, 0, "x,,1048576,0,2000,1,0,device,1\n"), "failure",
                  "After 2.00 us, with 8.00 MiB live, there was no room for 1.00 MiB on device 0 "
                  "at app+0x10 step. Enough was held");
    expect_advice(holding_of(8, 9, 0, "x,,1048577,0,2,1,0,device\n"), "failure", "Free or shrink");
}

RUN_TESTS(TEST(advises_on_loops), TEST(advises_on_leaks), TEST(advises_on_copies),
          TEST(advises_on_held_memory), TEST(advises_on_the_last_failure))
