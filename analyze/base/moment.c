#include "analyze/base/moment.h"

#include <glib.h>

#include "format/settings/settings.h"

#define SECOND_NS UINT64_C(1000000000)

static bool parse_date_time(const char *text, uint64_t *time_ns_ret)
{
	/* GLib wants two digits for the hour, and the seconds. */
	g_autoptr(GRegex) hour = g_regex_new("(?<=[T ])(?=\\d:)", 0, 0, NULL);
	g_autoptr(GRegex) minutes = g_regex_new("(?<=[T ]\\d\\d:\\d\\d)(?!:)", 0, 0, NULL);
	g_autofree char *padded = g_regex_replace_literal(hour, text, -1, 0, "0", 0, NULL);
	g_autofree char *whole = g_regex_replace_literal(minutes, padded, -1, 0, ":00", 0, NULL);
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, zone);

	if (!time || g_date_time_to_unix(time) < 0 || g_date_time_get_year(time) > 2500)
		return false;
	*time_ns_ret = g_date_time_to_unix(time) * SECOND_NS +
		       g_date_time_get_microsecond(time) * UINT64_C(1000);
	return true;
}

static bool parse_time_of_day(const char *text, uint64_t start_ns, uint64_t end_ns,
			      uint64_t *time_ns_ret)
{
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_local((gint64)(start_ns / SECOND_NS));
	uint64_t least_distance = UINT64_MAX;

	for (int days = -1; start && days <= 1; days++) {
		g_autoptr(GDateTime) day = g_date_time_add_days(start, days);
		g_autofree char *date = g_date_time_format(day, "%F");
		g_autofree char *whole = g_strconcat(date, "T", text, NULL);
		uint64_t time_ns;

		if (!parse_date_time(whole, &time_ns))
			continue;
		uint64_t distance =
			time_ns < start_ns ? start_ns - time_ns : time_ns - MIN(time_ns, end_ns);

		if (distance < least_distance) {
			least_distance = distance;
			*time_ns_ret = time_ns;
		}
	}
	return least_distance != UINT64_MAX;
}

bool pp_moment_parse(const char *text, uint64_t start_ns, uint64_t end_ns, uint64_t *time_ns_ret)
{
	g_autofree char *word = g_strstrip(g_ascii_strup(text, -1));
	uint64_t offset_ns;

	if (pp_settings_duration(word + (*word == '-' || *word == '+'), &offset_ns)) {
		*time_ns_ret = *word == '-' ? end_ns - MIN(offset_ns, end_ns)
					    : start_ns + MIN(offset_ns, UINT64_MAX - start_ns);
		return true;
	}
	return g_utf8_validate(word, -1, NULL) &&
	       (parse_date_time(word, time_ns_ret) ||
		parse_time_of_day(word, start_ns, end_ns, time_ns_ret));
}
