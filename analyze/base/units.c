#include "analyze/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

G_GNUC_PRINTF(1, 2) static struct pp_short_text print(const char *format, ...)
{
	struct pp_short_text result;
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

/* Three significant digits, in the largest of the units that fits; each is 1000 of the last. */
static struct pp_short_text scaled(uint64_t amount, const char *const *units)
{
	double value = (double)amount;
	size_t unit = 0;

	for (; value >= 999.5 && units[unit + 1]; unit++)
		value /= 1000;
	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	return print("%.*f %s", decimals, value, units[unit]);
}

struct pp_short_text pp_format_duration(uint64_t ns)
{
	return ns == 0 ? print("0") : scaled(ns, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

struct pp_short_text pp_format_size(uint64_t bytes)
{
	return scaled(bytes, (const char *[]){ "B", "kB", "MB", "GB", "TB", NULL });
}

struct pp_short_text pp_format_count(uint64_t count)
{
	if (count < 1000)
		return print("%" PRIu64, count);
	return print("%s,%03" PRIu64, pp_format_count(count / 1000).text, count % 1000);
}

struct pp_short_text pp_format_percent(uint64_t part, uint64_t all)
{
	double percent = all > 0 ? 100.0 * (double)part / (double)all : 0;

	return part > 0 && percent < 0.05 ? print("<0.1%%") : print("%.1f%%", percent);
}

struct pp_short_text pp_plural(uint64_t count, const char *one, const char *many)
{
	return print("%s %s", pp_format_count(count).text, count == 1 ? one : many);
}

struct pp_short_text pp_format_value(enum pp_unit unit, uint64_t value)
{
	switch (unit) {
	case PP_UNIT_NANOSECONDS:
		return pp_format_duration(value);
	case PP_UNIT_BYTES:
		return pp_format_size(value);
	default:
		return pp_format_count(value);
	}
}

const struct pp_unit_words *pp_unit_words(enum pp_unit unit)
{
	static const struct pp_unit_words words[PP_UNITS] = {
		[PP_UNIT_NANOSECONDS] = { "nanoseconds", "time", "ns", "us" },
		[PP_UNIT_BYTES] = { "bytes", "bytes", "bytes", "bytes" },
		[PP_UNIT_COUNT] = { "count", "count", "count", "count" },
	};

	return &words[unit];
}
