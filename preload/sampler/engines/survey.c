#include "preload/sampler/engines/survey.h"

#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

enum { EARLY_SURVEYS = 32 };

#define EARLY_GAP_NS (90 * PP_MS_NS)

static uint64_t due_ns, attempts;

/* Returns the time on waking, or 0 if that is over half a part late. */
static uint64_t sleep_until(uint64_t end_ns, uint64_t part_ns)
{
	uint64_t now_ns = pp_now_ns();
	const struct timespec duration = pp_timespec(end_ns - PP_MIN(end_ns, now_ns));

	if (pp_sys(nanosleep, &duration, NULL) != 0)
		return 0;
	now_ns = pp_now_ns();
	/* The kernel may add its timer slack. */
	return now_ns <= end_ns + PP_MAX(part_ns / 2, PP_MS_NS / 10) ? now_ns : 0;
}

bool pp_survey(uint32_t tid, uint32_t busy_percent_ret[PP_TICK_PARTS])
{
	uint64_t now_ns = pp_now_ns(), tick_ns = pp_process.tick_ns;
	uint64_t part_ns = tick_ns / PP_TICK_PARTS, last_ns = 0, last_cpu_ns = 0;

	if (now_ns < due_ns || part_ns == 0 || !pp_on_sampler())
		return false;
	due_ns = now_ns + (++attempts < EARLY_SURVEYS ? EARLY_GAP_NS : PP_SECOND_NS);

	uint64_t start_ns = now_ns - now_ns % tick_ns, first = now_ns % tick_ns / part_ns + 1;

	for (uint64_t edge = first; edge <= first + PP_TICK_PARTS; edge++) {
		now_ns = sleep_until(start_ns + edge * part_ns, part_ns);

		uint64_t cpu_ns = pp_clock_ns(pp_thread_clock(tid));

		if (now_ns <= last_ns || cpu_ns == 0)
			return false;
		if (edge > first)
			busy_percent_ret[(edge - 1) % PP_TICK_PARTS] =
				100 * PP_MIN(cpu_ns - last_cpu_ns, now_ns - last_ns) /
				(now_ns - last_ns);
		last_ns = now_ns;
		last_cpu_ns = cpu_ns;
	}
	return true;
}

static void after_fork(void)
{
	due_ns = attempts = 0;
}

const struct pp_component pp_component_survey = { .sampler_after_fork = after_fork };
