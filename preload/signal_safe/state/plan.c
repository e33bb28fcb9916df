#include "preload/signal_safe/state/plan.h"

#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "unwind/hot.h"

PP_HOT_DATA struct pp_plan pp_plan;

static _Atomic int64_t shortfalls_ns[251];

void pp_plan_set(uint64_t period_ns, bool is_wall)
{
	for (size_t i = 0; i < PP_COUNT_OF(shortfalls_ns) && pp_plan.number > 0; i++)
		shortfalls_ns[i] = 0;
	pp_plan.since_ns = pp_now_ns();
	pp_plan.period_ns = period_ns;
	pp_plan.is_wall = is_wall && period_ns > 0;
	pp_plan.number++;
}

_Atomic int64_t *pp_plan_shortfall_ns(const void *routine)
{
	return &shortfalls_ns[(uintptr_t)routine / 16 % PP_COUNT_OF(shortfalls_ns)];
}

static void after_fork(void)
{
	pp_plan_set(0, false);
}

const struct pp_component pp_component_plan = { .after_fork = after_fork };
