/* One ring buffer for each CPU, into which all of our perf events on that CPU write. */
#ifndef PP_OUTSIDE_PERF_RINGS_H
#define PP_OUTSIDE_PERF_RINGS_H

#include <glib.h>

#include "outside/perf/records.h"

struct pp_perf_ring {
	int cpu, fd;

	/* Private. */
	struct perf_event_mmap_page *page;
	uint64_t tail, head;
	uint8_t *joined; /* a record that wraps around */
	struct pp_perf_record *next;
	size_t next_size;
};

struct pp_perf_rings {
	struct pp_perf_ring *each;
	unsigned count;
	size_t size;	     /* of each one's data */
	uint32_t stack_size; /* the most that a sample should copy */
};

/* What every event that writes to them has set. */
struct perf_event_attr pp_perf_base_attr(void);

/* A descriptor, or -1 with errno. */
int pp_perf_open(struct perf_event_attr *attr, pid_t tid, int cpu);

/* As large as the limit on locked memory lets them be. NULL, with errno, if there can be none. */
struct pp_perf_rings *pp_perf_rings_new(void);
void pp_perf_rings_free(struct pp_perf_rings *rings);

/* Hand over the records that are older than `until_ns`, oldest first. Calls must not nest. */
void pp_perf_rings_drain(struct pp_perf_rings *rings, uint64_t until_ns,
			 void (*take)(const struct pp_perf_record *record, void *context),
			 void *context);

#endif
