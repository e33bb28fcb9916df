/* Counts and bytes by name: allocated types, reasons, tiers and the like. */
#ifndef PP_ANALYZE_BASE_TALLY_H
#define PP_ANALYZE_BASE_TALLY_H

#include <glib.h>
#include <stdint.h>

#include "format/stream/records.h"

struct pp_tally_row {
	char *name;
	int64_t count;
	int64_t bytes; /* the sum of those that are known, or PP_UNKNOWN if none is */
	int64_t ns;    /* likewise */
};

struct pp_tally {
	GPtrArray *rows;     /* struct pp_tally_row */
	GHashTable *by_name; /* private */
};

void pp_tally_init(struct pp_tally *tally);
void pp_tally_clear(struct pp_tally *tally);

/* Count one more of `name`, which is copied. Either amount may be PP_UNKNOWN. */
void pp_tally_add(struct pp_tally *tally, const char *name, int64_t bytes, int64_t ns);

/* Largest first: by time, then bytes, then count. */
void pp_tally_sort(struct pp_tally *tally);

/* Add `more` to a sum unless it is unknown. The sum is unknown until then, and never overflows. */
static inline void pp_add_known(int64_t *sum, int64_t more)
{
	if (more >= 0 && __builtin_add_overflow(MAX(*sum, 0), more, sum))
		*sum = INT64_MAX;
}

#endif
