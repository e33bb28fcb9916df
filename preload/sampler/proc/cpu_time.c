#include "preload/sampler/proc/cpu_time.h"

#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/component.h"

static uint64_t earlier_ns;

/* A host thread that stands in for the sampler (pp_job_give_up) has used none for it. */
uint64_t pp_sampler_cpu_ns(void)
{
	return earlier_ns + (pp_on_sampler() ? pp_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0);
}

void pp_sampler_cpu_carry_over(void)
{
	earlier_ns = pp_sampler_cpu_ns();
}

static void after_fork(void)
{
	earlier_ns = 0;
}

const struct pp_component pp_component_cpu_time = { .sampler_after_fork = after_fork };
