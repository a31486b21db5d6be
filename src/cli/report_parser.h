/* Parses the lines of format 1, which docs/reports.md describes, into a report. */
#pragma once

#include "cli/report_data.h"

struct parser;

struct parser *parser_new(struct report *report);
void parser_free(struct parser *parser);

/* `line` has its newline, if it had one, and is changed. */
bool parser_take_line(struct parser *parser, char *line, GError **error);

/* Whether it is between a report's first line and its last. */
bool parser_is_inside(const struct parser *parser);

/* How many reports it has met the end of. */
unsigned parser_reports(const struct parser *parser);
