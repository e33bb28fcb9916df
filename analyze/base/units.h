/* Quantities in words. Each is a short string returned by value: pp_format_duration(ns).text. */
#ifndef PP_ANALYZE_BASE_UNITS_H
#define PP_ANALYZE_BASE_UNITS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Unless it is stored, `text` lasts to the end of the expression that asked for it. */
struct pp_short_text {
	char text[64];
};

struct pp_short_text pp_format_duration(uint64_t ns); /* "850 us", "12.3 ms", "4.56 s" */
struct pp_short_text pp_format_count(uint64_t count); /* "1,234,567" */
struct pp_short_text pp_format_size(uint64_t bytes);  /* "12.3 MB" */
struct pp_short_text pp_format_percent(uint64_t part,
				       uint64_t all); /* "12.3%"; "<0.1%" is not "0.0%" */

/* "1 thread", "2 threads" */
struct pp_short_text pp_plural(uint64_t count, const char *one, const char *many);

/* Whole microseconds, to the nearest. */
static inline uint64_t pp_microseconds(uint64_t ns)
{
	return ns / 1000 + (ns % 1000 >= 500);
}

#endif
