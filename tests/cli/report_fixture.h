/* Reports of traces that a test writes line by line. */
#ifndef CAIRN_TESTS_CLI_REPORT_FIXTURE_H
#define CAIRN_TESTS_CLI_REPORT_FIXTURE_H

#include "check.h"
#include "report/report.h"

typedef unsigned long long wide; /* for printf */

FILE *start_trace(void);
report *try_report(FILE *file, refusal *why);

/* Closes the file, and checks what holds for every report. */
report *finish_trace(FILE *file);

void expect_text(const char *found, const char *part);

#endif
