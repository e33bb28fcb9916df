#include "preload/sampler/record/sinks.h"

#include "preload/sampler/record/sink_set.h"
#include "preload/signal_safe/state/component.h"

static struct pp_sink *sinks[PP_MAX_SINKS];
static uint32_t open_bits;

struct pp_sink *pp_sinks_from(unsigned index)
{
	uint32_t bits = open_bits >> index;

	return bits ? sinks[index + __builtin_ctz(bits)] : NULL;
}

bool pp_sinks_add(struct pp_sink *sink)
{
	unsigned index = __builtin_ctz(~open_bits);

	if (index == PP_MAX_SINKS || !pp_sink_begin(sink))
		return false;
	sink->index = index;
	sinks[index] = sink;
	open_bits |= 1U << index;
	pp_sink_sets_renew(index);
	return true;
}

void pp_sinks_remove(struct pp_sink *sink, enum pp_end_reason reason, int wait_status)
{
	pp_sink_end(sink, reason, wait_status);
	open_bits &= ~(1U << sink->index);
}

void pp_sinks_put(const struct pp_record *record)
{
	PP_FOR_EACH_SINK(sink)
		pp_sink_put(sink, record);
	PP_COMPONENTS_CALL(observe, record);
}

struct pp_demand pp_sinks_demand(void)
{
	struct pp_demand demand = { 0 };

	PP_FOR_EACH_SINK(sink) {
		if (sink->is_paused)
			continue;
		demand.rate_hz = PP_MAX(demand.rate_hz, sink->rate_hz);
		demand.is_wall |= sink->mode == PP_MODE_WALL;
	}
	return demand;
}

static void after_fork(void)
{
	open_bits = 0;
}

const struct pp_component pp_component_sinks = { .sampler_after_fork = after_fork };
