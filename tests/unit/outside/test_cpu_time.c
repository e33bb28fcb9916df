/* Which stack gets the time of threads that ended before they had a sample. */
#include <unistd.h>

#include "outside/sampling/cpu_time.h"
#include "outside/sampling/image.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/visit.h"
#include "tests/unit/support/built.h"
#include "tests/unit/support/testing.h"

enum { RUNNING_AVMA = 0x10000, WAITING_AVMA = 0x20000 };

START_TEST(a_short_thread_stands_in_with_where_it_ran_and_not_where_it_waited)
{
	pp_built_enter();

	struct pp_sampled_run run = { .folder = ".",
				      .period_ns = PP_MS_NS,
				      .method = &pp_steady_sampling,
				      .binaries = pp_loaded_binaries_new("."),
				      .remote = pp_remote_new() };
	struct pp_sampled_image *image =
		pp_sampled_image_new(&run, getpid(), pp_proc_open(getpid()), NULL, 1);
	struct pp_outside_thread *thread = pp_outside_thread_get(image, getpid(), 1);
	struct pp_stopped stopped = { .syscall = -1 };

	pp_regs_from_wait(&stopped.regs, (uint64_t)&stopped, RUNNING_AVMA);
	pp_task_clocks(&thread->task, &thread->clocks);
	/* Its clock is then a period ahead of its samples, and short of what a short thread has. */
	run.period_ns = thread->clocks.cpu_ns = PP_SECOND_NS;
	image->shortfall_ns = run.period_ns;
	thread->start_ns = thread->asked_ns = thread->asked_round_ns = pp_monotonic_ns();
	thread->start_ns += 60 * PP_SECOND_NS;
	pp_cpu_time_take_stop(thread, &stopped);

	uint32_t depth = thread->previous.depth;
	g_autofree uint64_t *frames = g_new(uint64_t, depth);

	ck_assert_uint_eq(thread->previous.frames[depth - 1], RUNNING_AVMA);
	for (uint32_t i = 0; i < depth; i++)
		frames[i] = WAITING_AVMA;
	pp_image_log_sample(thread, (struct pp_stream_sample){ .activity = PP_BLOCKED,
							       .frames = frames,
							       .depth = depth });
	pp_cpu_time_end(thread, pp_monotonic_ns(), true);
	ck_assert_uint_eq(image->shortfall_ns, 0);
	ck_assert_uint_eq(thread->previous.frames[depth - 1], RUNNING_AVMA);
	pp_sampled_image_end(image, (struct pp_record){ .type = PP_RECORD_END });
	pp_remote_free(run.remote);
	pp_loaded_binaries_free(run.binaries);
	pp_built_leave();
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_short_thread_stands_in_with_where_it_ran_and_not_where_it_waited);
}
