/*
 * The names of sampled code. A frame is MODULE:SYMBOL, and a stack is a command and its frames,
 * outermost first, with commas between. Other users' text in them is percent-encoded, and never
 * begins with a bracket.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN_NAME "[unknown]"
#define PRIVATE_NAME "[private]"
#define TRUNCATED_NAME "[truncated]" /* in place of a stack's outermost calls */

/* "[0xADDRESS@BUILD_ID]", which stands for the symbol that a function lacks. Free it. */
char *stripped_name(uint64_t address, const char *build_id);

/* Whether the frame has such a symbol. The caller then frees *build_id, which may be empty. */
bool stripped_parse(const char *frame, uint64_t *address, char **build_id);

/* Shortens each such symbol in a frame or a stack to "[0xADDRESS]". */
void stripped_abbreviate(char *text);

/* Leaves out as many of the stack's outermost calls as it must to have at most `limit` bytes. */
void stack_shorten(char *stack, size_t limit);
