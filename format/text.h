/* Building and reading short texts without libc. Async-signal-safe. */
#ifndef PP_FORMAT_TEXT_H
#define PP_FORMAT_TEXT_H

#include "format/common.h"

/*
 * Like snprintf, for %s, %.*s, %u, %lu and %lx, with an optional zero-padded width such as %02u.
 * Always ends the text with a NUL; returns false if it had to be cut.
 */
bool pp_format(char *text_ret, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Skips spaces and "0x", then takes the digits in `base` (10 or 16) at `*text`. 0 if none. */
uint64_t pp_take_number(const char **text, unsigned base);

/* What follows `prefix`, or NULL if `text` does not start with it. */
const char *pp_after(const char *text, const char *prefix);

/* What follows the first `word` in `text`, or NULL. */
const char *pp_find_after(const char *text, const char *word);

#endif
