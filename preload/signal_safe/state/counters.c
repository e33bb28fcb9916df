#include "preload/signal_safe/state/counters.h"

#include "preload/signal_safe/state/component.h"

static _Atomic uint64_t counts[PP_COUNTERS];

void pp_counter_add(enum pp_counter counter, uint64_t amount)
{
	counts[counter] += amount;
}

void pp_counters_drain(void (*take)(const struct pp_record *record))
{
	for (unsigned i = 0; i < PP_COUNTERS; i++) {
		if (counts[i] == 0)
			continue;
		struct pp_record record = pp_counter_record(i, atomic_exchange(&counts[i], 0));

		take(&record);
	}
}

static void after_fork(void)
{
	for (unsigned i = 0; i < PP_COUNTERS; i++)
		counts[i] = 0;
}

const struct pp_component pp_component_counters = { .after_fork = after_fork };
