/*
 * Writing the perf.data file of Linux perf: one clock event, with user-space call chains.
 *
 * Records may come in any order, since perf sorts them by time. `out` must be able to seek, and
 * the caller checks it for errors.
 */
#ifndef PP_FORMAT_READERS_PERF_DATA_H
#define PP_FORMAT_READERS_PERF_DATA_H

#include <stdio.h>

#include "format/stream/records.h"

/* Whom a record is about, and when. */
struct pp_perf_id {
	uint32_t pid, tid;
	uint64_t time_ns;
};

struct pp_perf_mapping {
	uint64_t avma, size, file_offset;
	const char *path;
	struct pp_bytes build_id; /* perf then refuses a file of another build; may be empty */
};

void pp_perf_data_begin(FILE *out);
void pp_perf_data_name_thread(FILE *out, struct pp_perf_id id, const char *name);
void pp_perf_data_map(FILE *out, struct pp_perf_id id, const struct pp_perf_mapping *mapping);

/*
 * The sample is at `avma`. `addresses` are innermost first, and `count` is from 1 to
 * PP_STACK_MAX_FRAMES + 1.
 */
void pp_perf_data_sample(FILE *out, struct pp_perf_id id, uint64_t weight_ns, uint64_t avma,
			 const uint64_t *addresses, size_t count);

/*
 * `event_name` and `arch` have under 64 bytes. `arch` is the samples' CPU as `uname -m` prints it,
 * or NULL, with which perf assumes its own. False if `out` cannot seek.
 */
bool pp_perf_data_finish(FILE *out, const char *event_name, uint32_t rate_hz, const char *arch);

#endif
