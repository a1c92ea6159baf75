#include "report_fixture.h"

#include "report_checks.h"

FILE *start_trace(void) {
    FILE *file = tmpfile();
    CHECK(file);
    fputs("# cairn trace 1\nop,id,size,stream,time,thread,device,kind,site,label,duration,text\n",
          file);
    return file;
}

report *try_report(FILE *file, refusal *why) {
    CHECK_EQ(fseek(file, 0, SEEK_SET), 0);
    return report_make(file, "t", (report_options){.has_charts = true}, why);
}

report *finish_trace(FILE *file) {
    refusal why;
    report *r = try_report(file, &why);
    if (!r) {
        fail_test(__FILE__, __LINE__, "%zu: %s", why.line, why.cause);
    }
    fclose(file);
    check_report(r);
    return r;
}

void expect_text(const char *found, const char *part) {
    if (!strstr(found, part)) {
        fail_test(__FILE__, __LINE__, "no \"%s\" in \"%s\"", part, found);
    }
}
