#include "analyze/runtimes/run_timeline.h"

#include <stdbool.h>

struct run_change {
	uint64_t time_ns;
	uint32_t run;
};

GArray *pp_run_timeline_create(void)
{
	return g_array_new(false, false, sizeof(struct run_change));
}

void pp_run_timeline_set(GArray *timeline, uint64_t time_ns, uint32_t run)
{
	struct run_change last = { 0, PP_NONE };

	if (timeline->len > 0)
		last = g_array_index(timeline, struct run_change, timeline->len - 1);
	struct run_change change = { MAX(time_ns, last.time_ns), run };

	if (run != last.run)
		g_array_append_val(timeline, change);
}

uint32_t pp_run_timeline_at(const GArray *timeline, uint64_t time_ns)
{
	size_t low = 0, high = timeline ? timeline->len : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (g_array_index(timeline, struct run_change, middle).time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? g_array_index(timeline, struct run_change, low - 1).run : PP_NONE;
}
