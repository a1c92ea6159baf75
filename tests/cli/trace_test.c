/* The trace reader. It is linked so that its host allocations can be made to fail. */
#include "check.h"
#include "host_memory.h"
#include "trace.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static char error[512];

static bool read_bytes(trace *t, const char *bytes, size_t length, uint64_t scale) {
    FILE *file = fmemopen((void *)bytes, length, "r");
    CHECK(file);
    const bool is_read = trace_read(t, file, "t.csv", scale, error, sizeof error);
    fclose(file);
    CHECK(is_read || (t->ops == NULL && t->op_count == 0));
    return is_read;
}

/* Operations read as in "a0:100@1": allocate block 0, of 100 bytes, on stream 1. */
static void expect_ops(const char *text, uint64_t scale, const char *expected) {
    trace t;
    if (!read_bytes(&t, text, strlen(text), scale)) {
        fail_test(__FILE__, __LINE__, "%s, for:\n%s", error, text);
    }
    char *found = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&found, &length);
    CHECK(out);
    for (const trace_op *op = t.ops; op < t.ops + t.op_count; op++) {
        fprintf(out, "%c%u:%llu@%u ", op->is_free ? 'f' : 'a', op->block,
                (unsigned long long)op->size, op->stream);
    }
    fprintf(out, "blocks %u streams %u peak %llu", t.block_count, t.stream_count,
            (unsigned long long)t.peak_live_bytes);
    fclose(out);
    if (strcmp(found, expected) != 0) {
        fail_test(__FILE__, __LINE__, "got %s, not %s, for:\n%s", found, expected, text);
    }
    free(found);
    trace_free(&t);
}

static void expect_message(const char *start) {
    if (strncmp(error, start, strlen(start)) != 0) {
        fail_test(__FILE__, __LINE__, "got \"%s\", not \"%s\"", error, start);
    }
}

static void expect_refusal(const char *text, uint64_t scale, const char *message_start) {
    trace t;
    if (read_bytes(&t, text, strlen(text), scale)) {
        fail_test(__FILE__, __LINE__, "accepted:\n%s", text);
    }
    expect_message(message_start);
}

static void events_keep_their_order(void) {
    expect_ops("op,id,size\na,7,100\na,x,0\na,3,50\nf,7,100\na,7,20\nf,3,\n", 2,
               "a0:200@0 a1:0@0 a2:100@0 f0:200@0 a3:40@0 f2:100@0 blocks 4 streams 1 peak 300");
}

static void lifetimes_put_frees_first(void) {
    expect_ops("id,lower,upper,size\nb,256,4294967296,3\na,0,256,5\nc,256,257,1\n", 1,
               "a0:5@0 f0:5@0 a1:3@0 a2:1@0 f2:1@0 f1:3@0 blocks 3 streams 1 peak 5");
}

static void streams_are_numbered_as_met(void) {
    expect_ops("op,id,size,stream\na,0,1,0x7f\na,1,2,0\na,2,4,\nf,0,1,copy\nf,1,2,\n", 1,
               "a0:1@0 a1:2@1 a2:4@1 f0:1@2 f1:2@1 blocks 3 streams 3 peak 7");
    expect_ops("id,lower,upper,size,stream\n0,0,2,1,9\n1,1,3,2,8\n", 1,
               "a0:1@0 a1:2@1 f0:1@0 f1:2@1 blocks 2 streams 2 peak 3");
}

static void saved_files_read_like_clean_ones(void) {
    static const char *const texts[] = {
        "op,id,size\na,1,1200\nf,1,1200",
        "op,id,size\r\na,1,1200\r\nf,1,1200\r\n",
        "op,id,size\ra,1,1200\rf,1,1200\r",
        "\xef\xbb\xbfop,id,size\na,1,1200\nf,1,1200\n",
        "op;id;size;a, b\na;1;1200;1,5\nf;1;1200\n",
        "\top\tid\tsize\n0\ta\t1\t1200\n1\tf\t1\t1200\n",
        "\"op\";\"id\";\"size\"\n\"a\";\"1\";\"1200\"\nf;1; \" 1200 \" \n",
        "OP , Id ,\tSIZE\n A , 1 , 1200 \nF,1,1200\n",
        "size,note,id,op\n1200,\"x, \"\"y\"\"\nz\",1,a\n1200,5\" disk,1,f\n",
        "sep=,\n\"Run 5\nid,17\n\nop,id,size,\n\na,1,1200,\n  \n,,,\nf,1,1200,,,\n\n",
        "op,id,size\na,1,1200.0\nf,1,1.200E+03\n",
        "upper,lower,size,id\n2.0e1,10,0000000000000000000001200,1\n",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        expect_ops(texts[i], 1, "a0:1200@0 f0:1200@0 blocks 1 streams 1 peak 1200");
    }
}

#define EVENTS "op,id,size\n"
#define LIFETIMES "id,lower,upper,size\n"
#define COLUMNS "op,id,size,stream,time,thread,device,kind,site,label,duration,text\n"
#define RECORDED "# cairn trace 1 pid 7\n" COLUMNS

static void ids_are_told_apart_by_their_spelling(void) {
    expect_ops(EVENTS "a,10,1\na,010,2\na,0x10,4\na,0X10,8\na,100000000000000010,16\nf,010,\n", 1,
               "a0:1@0 a1:2@0 a2:4@0 a3:8@0 a4:16@0 f1:2@0 blocks 5 streams 1 peak 31");
    expect_ops(EVENTS "a,weights.0,1\na,weights.00,2\na,5\" x,4\nf,\"5\"\" x\",\nf,weights.0,\n", 1,
               "a0:1@0 a1:2@0 a2:4@0 f2:4@0 f0:1@0 blocks 3 streams 1 peak 7");
}

static void columns_of_the_recorded_format_mean_nothing_elsewhere(void) {
    expect_ops("op,id,size,time,kind,kind\na,1,8,noon,any,other\n", 1,
               "a0:8@0 blocks 1 streams 1 peak 8");
}

static void replay_takes_one_device_of_a_recorded_trace(void) {
    static const char text[] = RECORDED "a,0x1,1,any,1,1,,pinned\n"
                                        "h,,64,,2,1,1,device\n"
                                        "a,0x2,10,any,3,1,1,device\n"
                                        "a,0x3,20,0,3,1,0,device\n"
                                        "a,0x4,30,5,4,1,1,device\n"
                                        "r,0x2,15,any,5,1\n"
                                        "c,,9,0,6,1,1,pinned-device,,,1\n"
                                        "f,0x4,30,any,7,1\n"
                                        "f,0x3,20,0,8,1\n";
    expect_ops(text, 1, "a0:10@0 a1:30@1 f0:10@0 a2:15@0 f1:30@1 blocks 3 streams 2 peak 45");
    trace t;
    CHECK(read_bytes(&t, text, strlen(text), 1));
    CHECK_EQ(t.blocks_left_out, 2);
    trace_free(&t);
}

/* Cut at every byte, with and without the zeros that a crash may leave, it gives its whole rows. */
static void a_recorded_trace_may_end_anywhere(void) {
    static const char start[] = RECORDED "a,0x1,100,0,1,1,0,device\n";
    static const char text[] = RECORDED "a,0x1,100,0,1,1,0,device\n"
                                        "l,1,,,,,,,,,,\"'a, \"\"b\"\"\"\n"
                                        "a,0x2,200,0,10,1,0,device,,1\n"
                                        "f,0x1,100,0,20,1\n";
    size_t line = 4;
    for (size_t length = strlen(start); length <= strlen(text); length++) {
        char bytes[2048] = {0};
        memcpy(bytes, text, length);
        for (int has_zeros = 0; has_zeros < 2; has_zeros++) {
            trace t;
            CHECK(read_bytes(&t, bytes, has_zeros ? sizeof bytes : length, 1));
            CHECK_EQ(t.torn_line, text[length - 1] == '\n' ? 0 : line);
            CHECK_EQ(t.op_count, line > 5 ? line - 4 : 1);
            trace_free(&t);
        }
        line += text[length] == '\n';
    }
}

static void saved_recordings_read_like_clean_ones(void) {
    static const char *const texts[] = {
        RECORDED "a,0x1,8,0,1,1,0,device\ne,,,,2\nf,0x1,8,0,3,1",
        COLUMNS "A,0x1,8.0,0,1,1,0,Device,,,,\nF,0x1,8,0,3e0,1,,,,,,\nE,,,,4",
        "\"# cairn trace 1 pid "
        "7\";;\r\nop;id;size;stream;time;device;kind;site;label;duration;text;"
        "new\r\na;0x1;8;0;1;0;device;;;;;x\r\nf;0x1;8;0;3\r\n",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        expect_ops(texts[i], 1, "a0:8@0 f0:8@0 blocks 1 streams 1 peak 8");
    }
}

static void the_exit_counts_the_events_above_it(void) {
#define TWO_EVENTS                                                                                 \
    RECORDED "l,1,,,,,,,,,,'x\nm,,,,,,,,,,,'0f /x\na,0x1,8,0,1,1,0,device\nh,,8,,1,1,0,device\n"
    const char *ops = "a0:8@0 f0:8@0 blocks 1 streams 1 peak 8";
    expect_ops(TWO_EVENTS "e,,2,,2\nf,0x1,8,0,3,1\n", 1, ops);
    expect_ops(TWO_EVENTS "f,0x1,8,0,3,1\ne,,,,3\n", 1, ops);
    expect_ops(TWO_EVENTS "f,0x1,8,0,3,1\ne,,1", 1, ops); /* torn inside the count */
    expect_ops(TWO_EVENTS "f,0x1,8,0,3,1\ne,,3,,3\n", 2,
               "a0:16@0 f0:16@0 blocks 1 streams 1 peak 16");
    const char *fewer =
        "t.csv:7: the count of events above this row was 3 and is now 2; were rows removed?";
    expect_refusal(TWO_EVENTS "e,,3,,2\n", 1, fewer);
    expect_refusal(TWO_EVENTS "e,,3,,2", 1, fewer);
    expect_refusal(
        TWO_EVENTS "e,,1,,2\n", 1,
        "t.csv:7: the count of events above this row was 1 and is now 2; were rows added?");
    expect_refusal(TWO_EVENTS "e,,two,,2\n", 1, "t.csv:7: size 'two'");
}

static void refusals_name_line_and_cause(void) {
    static const char *const cases[][2] = {
        {"", "t.csv: the file is empty"},
        {"a,0,1\nf,0,1\n", "t.csv: no header"},
        {"title\nop,id,bytes\n", "t.csv:2: the header has no column 'size'"},
        {"id,lower,size\n", "t.csv:1: the header has no column 'upper'"},
        {"op,id,size,Size\n", "t.csv:1: two columns are named 'size'"},
        {EVENTS "\n", "t.csv:1: no rows"},
        {EVENTS "f,9,1\n", "t.csv:2: free of id '9', which was never allocated"},
        {EVENTS "a,9,1\r\n\r\na,9,1\n", "t.csv:4: id '9' is allocated twice, first on line 2"},
        {EVENTS "a,9,1\nf,9,1\nf,9,1\n",
         "t.csv:4: free of id '9', which was never allocated or is already freed"},
        {EVENTS "a,9,1\nf,9,2\n", "t.csv:3: id '9' is freed with size '2', but line 2"},
        {EVENTS "a,\"two\nlines\",1\nx\x1b,9,1\n", "t.csv:4: op 'x?' is neither"},
        {EVENTS "a,,1\n", "t.csv:2: the id is empty"},
        {EVENTS "a,9\n", "t.csv:2: size '' is empty"},
        {EVENTS "a,9,-1\n", "t.csv:2: size '-1' is negative"},
        {EVENTS "a,9,1.5\n", "t.csv:2: size '1.5' is not a whole number"},
        {EVENTS "a,9,nan\n", "t.csv:2: size 'nan' is not a whole number"},
        {EVENTS "a,9,4 KB\n", "t.csv:2: size '4 KB' is not a whole number"},
        {EVENTS "a,9,1.000\n", "t.csv:2: size '1.000' has a point that may separate thousands"},
        {EVENTS "a,9,1.07374E+11\n", "t.csv:2: size '1.07374E+11' may have been rounded"},
        {LIFETIMES "0,1,2e1,1\n", "t.csv:2: upper '2e1' may have been rounded"},
        {EVENTS "a,1.39889E+14,1\n", "t.csv:2: '1.39889E+14' may have been rounded"},
        {"op,id,size,stream\na,1e5,1,9.4E+13\n", "t.csv:2: '9.4E+13' may have been rounded"},
        {EVENTS "a,9,1,000\n", "t.csv:2: 4 cells under a header of 3"},
        {EVENTS "a,9,18446744073709551616\n", "t.csv:2: size '18446744073709551616' does not fit"},
        {EVENTS "a,8,18446744073709551615\na,9,1\n", "t.csv:3: with this block the live bytes"},
        {EVENTS "a,\"9,1\na,8,1\n", "t.csv:2: a quote is never closed"},
        {EVENTS "a,\"9,1\na,\"8,1\n", "t.csv:2: a quoted cell goes on"},
        {EVENTS "0123456789012345678901234567890123456789012\xc3\xa9 and more,9,1\n",
         "t.csv:2: op '0123456789012345678901234567890123456789012...' is neither"},
        {LIFETIMES "0,5,4,1\n", "t.csv:2: upper 4 is below lower 5"},
        {LIFETIMES "0,5,5,1\n", "t.csv:2: upper equals lower"},
        {LIFETIMES "0,0,1,1\n0,1,2,1\n", "t.csv:3: id '0' is allocated twice"},
        {LIFETIMES "0,1,2,9999999999999999999\n1,0,2,9999999999999999999\n",
         "t.csv:2: with this block the live bytes"},
        {LIFETIMES "0,0,1,1\nTotal,0,1,1\n", "t.csv:3: a row of totals"},
        {LIFETIMES "0,0,1,1\nGrand Total,0,1,1\n", "t.csv:3: a row of totals"},
        {LIFETIMES "0,0,1,1\nSUM,0,1,1\n", "t.csv:3: a row of totals"},
        {"# cairn trace 2\n" COLUMNS, "t.csv:1: the trace has version 2, and this cairn reads up"},
        {"\"# cairn trace 10\",,\nnew\n", "t.csv:1: the trace has version 10"},
        {"# cairn trace 1\n" EVENTS, "t.csv:2: the header has no column 'stream'"},
        {"op,id,size,stream,time,device,kind\n",
         "t.csv:1: the header has no column 'site'; a recorded"},
        {"op,id,size,stream,time,site,label,duration,text\n",
         "t.csv:1: the header has no column 'device'"},
        {RECORDED "a,1,1,0,1,1,0,device\na,1,1,0,1,1,0,device\n",
         "t.csv:4: id '1' is allocated twice, first on line 3; were rows sorted or removed?"},
        {RECORDED, "t.csv: the trace allocates no device memory"},
        {RECORDED RECORDED, "t.csv:3: a second trace starts here"},
        {LIFETIMES "0,0,1,1\n" LIFETIMES, "t.csv:3: a second trace starts here"},
        {RECORDED "q\n", "t.csv:3: op 'q' is none of"},
        {RECORDED "h,,1,,5,1,0,device\ne,,,,4\n", "t.csv:4: time '4' is before that of an earlier"},
        {RECORDED "a,1,1,0,1,1,64,device\n", "t.csv:3: device '64' is above the highest, 63"},
        {RECORDED "a,1,1,0,1,1,,device\n", "t.csv:3: device '' is empty"},
        {RECORDED "a,1,1,0,1,1,,pageable\n", "t.csv:3: kind 'pageable' is not device, pinned"},
        {RECORDED "c,,1,0,1,1,0,device,,,1\n", "t.csv:3: kind 'device' is not that of a copy"},
        {RECORDED "a,1,1,0,1,1,0,device,4\n", "t.csv:3: site '4' is defined by no earlier row"},
        {RECORDED "l,1,,,,,,,,1,,x\n", "t.csv:3: label '1' is defined by no earlier row"},
        {RECORDED "l,1,,,,,,,,,,x\nl,1,,,,,,,,,,y\n", "t.csv:4: label '1' is defined twice"},
        {RECORDED "r,1,1,0,1\n", "t.csv:3: resize of id '1', which was never allocated"},
        {RECORDED "l,1,,,,,,,,,,\"x\ne,,,,1\n", "t.csv:3: a quote is never closed"},
        {EVENTS "\xc2\x9b\xff,9,1\n", "t.csv:2: op '?"
                                      "?' is neither"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        expect_refusal(cases[i][0], 1, cases[i][1]);
    }
    expect_refusal(EVENTS "a,9,4294967296\n", 4294967296, "t.csv:2: size '4294967296' times");

    trace t;
    CHECK(!read_bytes(&t, "\xff\xfeo\0p\0", 6, 1));
    expect_message("t.csv: the file has zero bytes in it, as UTF-16");
    CHECK(!read_bytes(&t, EVENTS "a,0,1\0", sizeof EVENTS + 5, 1));
    expect_message("t.csv: the file has zero bytes");
    CHECK(!trace_load(&t, "no/such.csv", 1, error, sizeof error));
    expect_message("no/such.csv: No such file");
    CHECK(!trace_load(&t, ".", 1, error, sizeof error));
    expect_message(".: Is a directory");
}

/* The head, then `count` times the part, with its number for each #. */
static char *repeated(const char *head, const char *part, unsigned count, const char *tail) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    CHECK(out);
    fputs(head, out);
    for (unsigned i = 0; i < count; i++) {
        for (const char *c = part; *c; c++) {
            fprintf(out, *c == '#' ? "%u" : "%c", *c == '#' ? i : (unsigned)*c);
        }
    }
    fputs(tail, out);
    fclose(out);
    return text;
}

static void expect_limit(const char *head, const char *part, unsigned most, const char *tail,
                         const char *message_start) {
    trace t;
    char *text = repeated(head, part, most, tail);
    CHECK(read_bytes(&t, text, strlen(text), 1));
    trace_free(&t);
    free(text);
    text = repeated(head, part, most + 1, tail);
    expect_refusal(text, 1, message_start);
    free(text);
}

static void limits_are_as_documented(void) {
    expect_limit("", "title\n", 99, EVENTS "a,0,1\n", "t.csv: no header in the first 100 lines");
    expect_limit("op,id,size,stream\n", "a,#,1,#\n", 4096, "",
                 "t.csv:4098: more than 4096 streams");
    expect_limit("op,id,size", ",x", 253, "\na,0,1\n", "t.csv:1: the row has more than 256 cells");
}

/* The title moves the rows, so that the reader's window ends at each of their bytes in turn. */
static void rows_may_straddle_the_window(void) {
    for (unsigned shift = 0; shift < 40; shift++) {
        char *head = repeated("", "-", shift, "\r\nop,id,size\r\n");
        char *text = repeated(head, "a,\"#\"\"\r\n\",15\r\nf,\"#\"\"\r\n\",15\r\n", 500, "x\r\n");
        expect_refusal(text, 1, "t.csv:2003: op 'x' is neither");
        free(text);
        free(head);
    }
    char *text = repeated("op,id,size,note\n", "a,#,1\n", 300, "a,long,1,");
    char *longer = repeated(text, "word ", 100000, "\nx\n");
    expect_refusal(longer, 1, "t.csv:303: op 'x' is neither");
    free(longer);
    free(text);
}

static void random_lifetimes_come_out_sorted(void) {
    enum { BLOCKS = 100000 };
    static uint64_t times[BLOCKS][2];
    uint64_t seed = 1;
    FILE *file = tmpfile();
    CHECK(file);
    fputs(LIFETIMES, file);
    for (unsigned i = 0; i < BLOCKS; i++) {
        /* Of every magnitude, so that all digits matter and small times collide. */
        times[i][0] = next_random(&seed) >> (1 + i % 63);
        times[i][1] = times[i][0] + 1 + (next_random(&seed) >> (1 + i % 63));
        fprintf(file, "%u,%llu,%llu,%u\n", i, (unsigned long long)times[i][0],
                (unsigned long long)times[i][1], i);
    }
    CHECK_EQ(fseek(file, 0, SEEK_SET), 0);
    trace t;
    CHECK(trace_read(&t, file, "t.csv", 1, error, sizeof error));
    fclose(file);
    CHECK_EQ(t.op_count, 2 * BLOCKS);
    for (const trace_op *op = t.ops + 1; op < t.ops + t.op_count; op++) {
        const trace_op *before = op - 1;
        const uint64_t then = times[before->size][before->is_free];
        const uint64_t now = times[op->size][op->is_free];
        const bool wins_tie =
            before->is_free == op->is_free ? before->size < op->size : before->is_free;
        CHECK(then < now || (then == now && wins_tie));
    }
    trace_free(&t);
}

static void sweep_allocation_failures(char *text, size_t op_count) {
    for (uint64_t failing = 0;; failing++) {
        const uint64_t faults = host_memory().faults;
        fail_host_memory(failing, false);
        trace t;
        if (read_bytes(&t, text, strlen(text), 1)) {
            stop_failing_host_memory();
            CHECK_EQ(host_memory().faults, faults); /* no failure went unnoticed */
            CHECK_LE(20, failing);
            CHECK_EQ(t.op_count, op_count);
            trace_free(&t);
            free(text);
            return;
        }
        expect_message("t.csv: not enough host memory");
    }
}

static void names_of_freed_blocks_take_no_memory(void) {
    uint64_t calls[2];
    for (int i = 0; i < 2; i++) {
        char *text = repeated(EVENTS, i ? "a,x#,1\nf,x#,1\n" : "a,#,1\nf,#,1\n", 1000, "");
        const uint64_t before = host_memory().calls;
        trace t;
        CHECK(read_bytes(&t, text, strlen(text), 1));
        calls[i] = host_memory().calls - before;
        trace_free(&t);
        free(text);
    }
    CHECK_EQ(calls[1], calls[0]);
}

static void every_host_allocation_may_fail(void) {
    sweep_allocation_failures(repeated("op,id,size,stream\n", "a,#,1,#\nf,#,1,s#\n", 100, ""), 200);
    sweep_allocation_failures(repeated(LIFETIMES, "#,#,1000,1\n", 100, ""), 200);
    sweep_allocation_failures(
        repeated(RECORDED, "l,#,,,,,,,,,,'l#\ns,#,,,,,,,,,,'s#\na,0x#,1,#,#,1,0,device,#,#\n", 100,
                 "m,,,,,,,,,,,'0f /x\ne,,100,,100\nr,0x5,2,,100"),
        102);
}

RUN_TESTS(TEST(events_keep_their_order), TEST(lifetimes_put_frees_first),
          TEST(streams_are_numbered_as_met), TEST(saved_files_read_like_clean_ones),
          TEST(ids_are_told_apart_by_their_spelling),
          TEST(columns_of_the_recorded_format_mean_nothing_elsewhere),
          TEST(replay_takes_one_device_of_a_recorded_trace),
          TEST(a_recorded_trace_may_end_anywhere), TEST(saved_recordings_read_like_clean_ones),
          TEST(the_exit_counts_the_events_above_it), TEST(rows_may_straddle_the_window),
          TEST(refusals_name_line_and_cause), TEST(limits_are_as_documented),
          TEST(random_lifetimes_come_out_sorted), TEST(names_of_freed_blocks_take_no_memory),
          TEST(every_host_allocation_may_fail))
