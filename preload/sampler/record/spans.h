/*
 * A set of records, each about a range of addresses that no other overlaps. Its memory is within a
 * small factor of what the records need, however many have come and gone.
 *
 * Context: the sampler. The host may fork at any instant of a change; the child then has the set
 *          as it was before or after it.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_SPANS_H
#define PP_PRELOAD_SAMPLER_RECORD_SPANS_H

#include "format/stream/records.h"

/* Zero is the empty set. */
struct pp_spans {
	struct pp_spans_area *_Atomic area;
};

/* Valid until the next pp_spans_add. */
struct pp_span_entry {
	uint64_t start_avma, end_avma;
	uint32_t stamp; /* these two are the owner's, and start as zero */
	uint16_t bits;

	/* Private. */
	bool is_removed;
	uint32_t lower, higher, size;
	uint8_t bytes[];
};

/* The range must be free. `record` may be that of a removed entry. NULL if memory has run out. */
struct pp_span_entry *pp_spans_add(struct pp_spans *spans, uint64_t start_avma, uint64_t end_avma,
				   const struct pp_record *record);
void pp_spans_remove(struct pp_spans *spans, struct pp_span_entry *entry);

/* The lowest entry that ends above `avma`, or NULL. */
struct pp_span_entry *pp_spans_from(struct pp_spans *spans, uint64_t avma);

/* Its blobs point into the entry. */
struct pp_record pp_span_record(const struct pp_span_entry *entry);

void pp_spans_after_fork(struct pp_spans *spans);

#endif
