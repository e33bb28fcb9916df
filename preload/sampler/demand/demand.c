#include "preload/sampler/demand/demand.h"

#include "preload/sampler/record/sinks.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/wall_schedule.h"

static bool is_suspended_now;

static struct pp_demand put_settings(void)
{
	struct pp_demand demand = pp_sinks_demand();

	PP_FOR_EACH_SINK(sink)
		pp_sink_put_settings(sink, demand.rate_hz);
	return demand;
}

static void follow(struct pp_demand demand)
{
	uint64_t period_ns =
		demand.rate_hz > 0 && !is_suspended_now ? PP_SECOND_NS / demand.rate_hz : 0;

	if (period_ns == pp_plan.period_ns && (period_ns == 0 || demand.is_wall == pp_plan.is_wall))
		return;
	pp_plan_set(period_ns, demand.is_wall);
	pp_wall_observe_all_soon();
	pp_scan_threads(pp_now_ns());
}

bool pp_demand_open(struct pp_sink *sink)
{
	/* A process's first sink gets the records that were queued before it was there. */
	if (pp_sinks_from(0) || pp_plan.period_ns > 0)
		pp_scan_flush();
	if (!pp_sinks_add(sink))
		return false;
	struct pp_demand demand = put_settings();

	PP_COMPONENTS_CALL(sink_opened, sink);
	follow(demand);
	pp_sink_flush(sink);
	return true;
}

void pp_demand_set_paused(struct pp_sink *sink, bool is_paused)
{
	if (!sink->stream || sink->is_paused == is_paused)
		return;
	pp_scan_flush();
	sink->is_paused = is_paused;
	follow(put_settings());
}

void pp_demand_close(struct pp_sink *sink, enum pp_end_reason reason, int wait_status)
{
	if (!sink->stream)
		return;
	pp_scan_flush();
	PP_COMPONENTS_CALL(sink_closing, sink);
	pp_sinks_remove(sink, reason, wait_status);
}

void pp_demand_apply(void)
{
	follow(put_settings());
}

void pp_demand_suspend(bool is_suspended)
{
	is_suspended_now = is_suspended;
	follow(pp_sinks_demand());
}

static void after_fork(void)
{
	is_suspended_now = false;
}

const struct pp_component pp_component_demand = { .sampler_after_fork = after_fork };
