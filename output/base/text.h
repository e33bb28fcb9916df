/* Text and numbers for people. Every `char *` that is returned is freed with g_free. */
#ifndef PP_OUTPUT_BASE_TEXT_H
#define PP_OUTPUT_BASE_TEXT_H

#include <stdio.h>

#include "analyze/base/units.h"

struct pp_terminal {
	FILE *out;
	size_t width; /* in columns; 0 if lines may be of any length */
	bool is_styled;
};

/* `out` as it is: its width is $COLUMNS or the terminal's, and it honours $NO_COLOR. */
struct pp_terminal pp_terminal_of(FILE *out);

/* Valid UTF-8 on one line, with control characters spelled out: safe to show. */
char *pp_text_clean(const char *text);

/* The columns that clean text takes. */
size_t pp_text_width(const char *text);

/* Clean text in at most `width` columns: "..." stands for what is taken from its middle. */
char *pp_text_shorten(const char *text, size_t width);

/* Print `prefix` and the text, cleaned and wrapped, with further lines indented to match. */
void pp_print_wrapped(const struct pp_terminal *terminal, const char *prefix, const char *format,
		      ...) G_GNUC_PRINTF(3, 4);

/* An empty line, then a title. */
void pp_print_heading(const struct pp_terminal *terminal, const char *title);

#endif
