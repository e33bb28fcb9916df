/* Quantities in words. Each is a short string returned by value: pp_format_duration(ns).text. */
#ifndef PP_ANALYZE_BASE_UNITS_H
#define PP_ANALYZE_BASE_UNITS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum pp_unit { PP_UNIT_NANOSECONDS, PP_UNIT_BYTES, PP_UNIT_COUNT, PP_UNITS };

/* Unless it is stored, `text` lasts to the end of the expression that asked for it. */
struct pp_short_text {
	char text[64];
};

/* "850 us", "12.3 ms", "4.56 s" */
struct pp_short_text pp_format_duration(uint64_t ns);

/* "1,234,567" */
struct pp_short_text pp_format_count(uint64_t count);

/* "12.3 MB" */
struct pp_short_text pp_format_size(uint64_t bytes);

/* "12.3%". A part that is not zero is at least "<0.1%". */
struct pp_short_text pp_format_percent(uint64_t part, uint64_t all);

/* "1 thread", "2 threads" */
struct pp_short_text pp_plural(uint64_t count, const char *one, const char *many);

/* A weight or a sum of weights, for every view. The page has its twin, formatValue in units.js. */
struct pp_short_text pp_format_value(enum pp_unit unit, uint64_t value);

/* The words for a unit. */
struct pp_unit_words {
	const char *name;     /* "nanoseconds", "bytes", "count": as pprof and the page spell it */
	const char *quantity; /* "time", "bytes", "count": for titles and sentences */
	const char *suffix;   /* "ns", "bytes", "count": ends a name that holds a plain value */
	const char *exported_suffix; /* "us", "bytes", "count": likewise for pp_exported_value */
};

const struct pp_unit_words *pp_unit_words(enum pp_unit unit);

/* Whole microseconds, to the nearest. */
static inline uint64_t pp_microseconds(uint64_t ns)
{
	return ns / 1000 + (ns % 1000 >= 500);
}

/* A value as folded stacks and JSON give it: whole microseconds, bytes or a count. */
static inline uint64_t pp_exported_value(enum pp_unit unit, uint64_t value)
{
	return unit == PP_UNIT_NANOSECONDS ? pp_microseconds(value) : value;
}

#endif
