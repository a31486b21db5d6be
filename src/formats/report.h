/* What the writer and the reader of libhwperf's reports agree on. docs/reports.md has the rest. */
#pragma once

/* Later releases may add kinds of line, and fields at the end of a line, under this version. */
#define REPORT_MAGIC "hwperf-report"
#define REPORT_VERSION "1"
#define REPORT_SUFFIX ".hwperf" /* of the files that the library names itself */

#define REPORT_NOTHING "-" /* no value, or empty text */
#define REPORT_KERNEL "k"  /* in place of a sample's module */
#define REPORT_WHOLE_SHARE 1000000
