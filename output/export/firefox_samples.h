/* The samples of one thread of a Firefox profile. */
#ifndef PP_OUTPUT_EXPORT_FIREFOX_SAMPLES_H
#define PP_OUTPUT_EXPORT_FIREFOX_SAMPLES_H

#include "output/export/firefox_tables.h"

struct pp_firefox_samples {
	const GPtrArray *samples; /* struct pp_sample in time order; those of time do not overlap */
	const GPtrArray *pauses;  /* struct pp_gc_pause of its process, by start */
	bool is_collector;
	uint64_t step_ns; /* from pp_firefox_step */
};

/*
 * Perfetto counts samples and ignores their weights, and Firefox Profiler takes a sample wholly
 * into a range or not at all. So one that stands for a long time becomes several, of about this
 * length: the period, unless that would add more than the number of samples and a million.
 */
uint64_t pp_firefox_step(const struct pp_profile *profile);

/* Write the table as a member of an object, after a comma. */
void pp_firefox_write_samples(const struct pp_profile *profile,
			      const struct pp_firefox_samples *thread,
			      struct pp_firefox_tables *tables, FILE *out);

#endif
