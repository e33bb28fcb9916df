/*
 * A set has a bit for each index, and above those the number of sinks that had been opened when it
 * last changed. A bit counts only if its sink was among them.
 */
#include "preload/sampler/record/sink_set.h"

static uint64_t openings, opened_at[PP_MAX_SINKS];

void pp_sink_sets_renew(unsigned index)
{
	opened_at[index] = ++openings;
}

pp_sink_set_t pp_sink_set_all(void)
{
	return openings << PP_MAX_SINKS | ((1U << PP_MAX_SINKS) - 1);
}

bool pp_sink_set_has(pp_sink_set_t set, unsigned index)
{
	return (set >> index & 1) && opened_at[index] <= set >> PP_MAX_SINKS;
}

bool pp_sink_set_add(pp_sink_set_t *set, unsigned index)
{
	pp_sink_set_t grown = openings << PP_MAX_SINKS | 1U << index;

	if (pp_sink_set_has(*set, index))
		return false;
	for (unsigned other = 0; *set != 0 && other < PP_MAX_SINKS; other++)
		grown |= (pp_sink_set_t)pp_sink_set_has(*set, other) << other;
	*set = grown;
	return true;
}

void pp_sink_set_remove(pp_sink_set_t *set, unsigned index)
{
	*set &= ~((pp_sink_set_t)1 << index);
}
