/* What the views of collections and compilations share: values that may be unknown, and tallies. */
#ifndef PP_OUTPUT_VIEWS_EVENT_TABLES_H
#define PP_OUTPUT_VIEWS_EVENT_TABLES_H

#include "analyze/base/tally.h"
#include "analyze/model/profile.h"
#include "output/base/json.h"
#include "output/base/table.h"

/* As in analyze/base/units.h, but "?" for PP_UNKNOWN. */
struct pp_short_text pp_known_duration(int64_t ns);
struct pp_short_text pp_known_size(int64_t bytes);
struct pp_short_text pp_known_count(int64_t count);

/* `text`, or "?" for "". */
const char *pp_known_text(const char *text);

/* A time of day as seconds from the profile's origin, as --from takes it: "1.250s". */
struct pp_short_text pp_since_origin(const struct pp_profile *profile, uint64_t time_ns);

/* Each sets null for what is unknown. */
void pp_json_set_known(json_t *object, const char *key, int64_t value);
void pp_json_set_known_ms(json_t *object, const char *key, int64_t ns);
void pp_json_set_known_text(json_t *object, const char *key, const char *text);

/* A new object with the "pid" and "start_ms" of an event. */
json_t *pp_json_event(const struct pp_profile *profile, uint32_t process, uint64_t start_ns);

/* How a tally is shown. The words are column titles and JSON keys; NULL leaves that figure out. */
struct pp_tally_layout {
	const char *heading;
	const char *key; /* of the JSON array */
	const char *name, *count, *bytes, *time;
};

/* Print at most `rows` rows, or all if that is 0. Prints nothing of an empty tally. */
void pp_tally_print(const struct pp_tally *tally, const struct pp_tally_layout *layout, size_t rows,
		    const struct pp_terminal *terminal);
void pp_tally_set_json(json_t *object, const struct pp_tally *tally,
		       const struct pp_tally_layout *layout);

/*
 * The indexes, as size_t, of the `rows` items with the largest int64_t at `offset` in them, largest
 * first. Of all items in their own order, if `rows` is 0 or there are no more than that.
 */
GArray *pp_largest_rows(GArray *items, size_t offset, size_t rows);

/* Say that the runtime dropped events, if it did. */
void pp_print_lost_events(uint64_t count, const struct pp_terminal *terminal);

#endif
