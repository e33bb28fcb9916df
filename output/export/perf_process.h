/*
 * For the perf export: tells perf what lies at the addresses of one process.
 *
 * A module or a JIT function is written when a sample first touches it. So perf names each address
 * as we do, and `perf inject`, which makes a file for each function, has little to do.
 */
#ifndef PP_OUTPUT_EXPORT_PERF_PROCESS_H
#define PP_OUTPUT_EXPORT_PERF_PROCESS_H

#include <stdio.h>

#include "analyze/model/profile.h"

struct pp_perf_target {
	FILE *out; /* perf.data */
	struct pp_symbolizer *symbolizer;
	const char *final_folder;
	uint64_t clock_offset_ns; /* from perf's clock to the time of day */
};

struct pp_perf_process;

/* `pid` is the id that perf will know the process by. `target` is borrowed. */
struct pp_perf_process *pp_perf_process_create(const struct pp_perf_target *target, uint32_t pid);
void pp_perf_process_destroy(struct pp_perf_process *process);

/* What is left of a sample's frames: its native addresses, and its other functions. */
struct pp_perf_kept {
	GHashTable *svmas, *plain_names;
};

/*
 * Replace `chain`, of uint64_t, by the addresses of a raw sample, innermost first, and return the
 * sample's own address. Times are on the image's clock, and must not go back. `kept` is NULL
 * for the whole stack.
 */
uint64_t pp_perf_process_chain(struct pp_perf_process *process, const struct pp_image *image,
			       const struct pp_sample *sample, uint64_t time_ns,
			       const struct pp_perf_kept *kept, GArray *chain);

/* Write the process's jitdump into `folder`, if it has any code. */
bool pp_perf_process_write(struct pp_perf_process *process, const char *folder, GError **error);

#endif
