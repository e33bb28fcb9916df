#include "outside/sampling/visit.h"

#include <signal.h>

#include "outside/sampling/cpu_time.h"
#include "outside/sampling/description.h"
#include "outside/sampling/image.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/jit_code.h"
#include "outside/sampling/stop_timing.h"
#include "outside/sampling/waits.h"

/* The process's clock is read this often at least. */
#define LONGEST_GAP_NS (17 * PP_MS_NS)

/*
 * Among many threads, a sleeping one is looked at less often, by this much for each of the others.
 * So are all of them when time is unexplained, which with perf events is no reason for haste.
 */
#define SLEEPER_GAP_NS UINT64_C(40000)
#define SURVEY_GAP_NS UINT64_C(80000)
#define PERF_SURVEY_GAP_NS UINT64_C(800000)

/* Gaps are aligned, so that threads fall due together. */
static uint64_t due_after(uint64_t now_ns, uint64_t gap_ns)
{
	return (now_ns / gap_ns + 1) * gap_ns;
}

static uint64_t shortest_gap_ns(const struct pp_sampled_run *run, bool by_stops)
{
	uint64_t gap_ns = run->period_ns;

	while (!by_stops && gap_ns < 3 * PP_MS_NS)
		gap_ns *= 2;
	return gap_ns;
}

static bool is_by_stops(const struct pp_sampled_image *image)
{
	return !image->events || image->needs_stops || image->awaits_exec;
}

static bool keeps_layout(struct pp_sampled_image *image, const struct pp_task_stat *stat)
{
	image->layout = image->layout ?: stat->layout;
	image->has_other_layout |= stat->layout && stat->layout != image->layout;
	return !image->has_other_layout;
}

static uint64_t sample(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	const struct pp_sampled_image *image = thread->image;
	const struct pp_sampled_run *run = image->run;
	uint32_t count = g_hash_table_size(image->threads);
	uint64_t wall_gap_ns = PP_NEVER;

	/* First, since a thread that has been asked to stop looks blocked. */
	if (run->settings.mode == PP_MODE_WALL)
		wall_gap_ns = pp_waits_look(thread, is_running, now_ns);
	pp_cpu_time_look(thread, is_running, now_ns);

	uint64_t age_ns = pp_stop_is_wanted(thread, now_ns) ? now_ns - thread->active_ns : PP_NEVER;
	uint64_t gap_ns = pp_wall_gap_ns(
		shortest_gap_ns(run, pp_is_sampled_by_stops(thread, now_ns)), age_ns, true, count);

	gap_ns = MIN(gap_ns, wall_gap_ns);
	while (!is_running && gap_ns < MIN(SLEEPER_GAP_NS * count, PP_SECOND_NS))
		gap_ns *= 2;
	return gap_ns;
}

const struct pp_sampling_method pp_steady_sampling = { sample, pp_cpu_time_take_stop,
						       pp_cpu_time_take_perf, pp_cpu_time_end };

/* Its clocks tell that at a third of the cost of its state. */
static bool has_slept_on(struct pp_outside_thread *thread)
{
	struct pp_task_clocks clocks;

	return thread->is_asleep && !thread->asked_ns && pp_task_clocks(&thread->task, &clocks) &&
	       clocks.slices > 0 && clocks.slices == thread->clocks.slices;
}

/* Returns whether its process may have other threads than those that are known. */
static bool look(struct pp_outside_thread *thread)
{
	struct pp_sampled_image *image = thread->image;
	uint64_t now_ns = pp_monotonic_ns();
	struct pp_task_clocks clocks;
	struct pp_task_stat stat;

	thread->looked_ns = now_ns;
	if (has_slept_on(thread)) {
		thread->due_ns = due_after(now_ns, image->run->method->look(thread, false, now_ns));
		return false;
	}
	thread->due_ns = due_after(now_ns, image->run->period_ns);
	thread->is_gone = !pp_task_stat(&thread->task, &stat);
	if (thread->is_gone || !keeps_layout(image, &stat))
		return true;
	thread->is_gone = pp_task_has_ended(&stat);
	image->reaped_ns = MAX(image->reaped_ns, stat.reaped_ns);
	if (image->awaits_exec || !pp_task_clocks(&thread->task, &clocks))
		return true;
	if (stat.state == 't' && pp_stopper_holds(image->run->stopper, thread->task.tid))
		return false;

	bool is_running = stat.state == 'R';

	if (is_running || clocks.cpu_ns > thread->clocks.cpu_ns)
		thread->active_ns = image->active_ns = now_ns;
	if (!thread->asked_ns || !is_running)
		pp_cpu_time_read(thread, clocks);
	thread->faults = thread->asked_ns ? thread->faults : stat.faults;
	pp_image_log_name(thread, stat.name);
	if (thread->is_gone)
		return true;
	thread->due_ns = due_after(now_ns, image->run->method->look(thread, is_running, now_ns));
	thread->is_asleep = !is_running;
	return stat.thread_count != g_hash_table_size(image->threads);
}

static void end_gone_threads(struct pp_sampled_image *image, uint64_t now_ns)
{
	g_autoptr(GSList) gone = NULL;

	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (thread->is_gone)
			gone = g_slist_prepend(gone, thread);
	}
	for (GSList *each = gone; each; each = each->next)
		pp_outside_thread_end(each->data, now_ns);
}

/* A first thread that has exited stays listed for as long as any other lives. */
static void find_new_threads(struct pp_sampled_image *image, uint64_t now_ns)
{
	g_autoptr(GArray) tids = pp_proc_list_threads(image->process_fd);

	for (unsigned i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		struct pp_proc_task task = pp_task_of(image->process_fd, tid);
		struct pp_task_stat stat;

		if (pp_outside_thread_find(image, tid))
			continue;
		bool is_alive = pp_task_stat(&task, &stat) && !stat.is_exiting;

		pp_task_close(&task);
		if (!is_alive)
			continue;
		struct pp_outside_thread *thread = pp_outside_thread_get(image, tid, now_ns);

		/* Its id has come back: another thread called exec, or an exec took its events. */
		if (tid == image->pid)
			pp_cpu_time_begin(thread);
		look(thread);
	}
}

/* What all threads' clocks leave unexplained is the time of threads that have ended. */
static void survey(struct pp_sampled_image *image, uint64_t now_ns)
{
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (thread->looked_ns < now_ns)
			look(thread);
	}
	find_new_threads(image, now_ns);
	image->shortfall_ns += pp_excess(image->cpu_ns, image->explained_ns);
	image->explained_ns = MAX(image->explained_ns, image->cpu_ns);
	image->survey_due_ns = now_ns + (is_by_stops(image) ? SURVEY_GAP_NS : PERF_SURVEY_GAP_NS) *
						g_hash_table_size(image->threads);
}

static void note_end(struct pp_sampled_image *image)
{
	struct pp_task_stat stat;
	bool is_listed = pp_proc_stat(image->process_fd, &stat);

	if (is_listed && (!pp_task_has_ended(&stat) || stat.thread_count > 1))
		return;
	image->is_gone = true;
	if (is_listed && !image->has_status && kill(image->pid, 0) == 0) {
		image->has_status = true;
		image->status = stat.exit_status;
	}
}

static uint64_t next_due_ns(struct pp_sampled_image *image, uint64_t now_ns)
{
	bool by_stops = is_by_stops(image) || (image->shortfall_ns >= image->run->period_ns &&
					       now_ns < image->born_ns + LONGEST_GAP_NS);
	uint64_t gap_ns = shortest_gap_ns(image->run, by_stops);

	if (image->is_gone || image->has_other_layout)
		return now_ns;
	while (2 * gap_ns <=
	       MIN(LONGEST_GAP_NS, pp_excess(now_ns, image->active_ns) / PP_WALL_AGE_DIVISOR))
		gap_ns *= 2;

	return MIN(due_after(now_ns, gap_ns), image->threads_due_ns);
}

/* Returns whether the process may have other threads than those that are known. */
static bool look_at_due(struct pp_sampled_image *image, bool at_all, uint64_t now_ns)
{
	bool has_others = false;

	end_gone_threads(image, now_ns);
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (thread->due_ns <= now_ns || at_all)
			has_others |= look(thread);
	}
	return has_others;
}

/* A perf event keeps up to a period to itself. */
static bool has_unexplained_time(const struct pp_sampled_image *image)
{
	uint64_t period_ns = image->run->period_ns;

	return image->cpu_ns >
	       image->explained_ns +
		       (is_by_stops(image) ? period_ns / 16 : shortest_gap_ns(image->run, false));
}

void pp_visit(struct pp_sampled_image *image, uint64_t now_ns)
{
	uint64_t cpu_ns = pp_proc_cpu_ns(image->pid);
	bool has_looked = now_ns >= image->threads_due_ns || cpu_ns == 0;

	if (cpu_ns > image->cpu_ns) {
		image->cpu_ns = cpu_ns;
		image->active_ns = now_ns;
	}
	bool has_others = has_looked && look_at_due(image, cpu_ns == 0, now_ns);
	bool is_sampled = !image->has_other_layout && !image->awaits_exec;

	if (g_hash_table_size(image->threads) == 0 ||
	    (is_sampled && now_ns >= image->survey_due_ns &&
	     (has_others || has_unexplained_time(image)))) {
		survey(image, now_ns);
		has_looked = true;
	}
	if (has_looked) {
		image->threads_due_ns = PP_NEVER;
		PP_FOR_EACH_SAMPLED_THREAD(thread, image)
			image->threads_due_ns = MIN(image->threads_due_ns, thread->due_ns);
	}
	if (g_hash_table_size(image->threads) == 0)
		note_end(image);
	if (is_sampled && !image->has_other_layout && !image->is_gone) {
		pp_description_read(image);
		pp_image_jit_poll(image, now_ns, 0);
		pp_image_log_flush(image, now_ns);
	}
	image->due_ns = next_due_ns(image, now_ns);
}

void pp_visit_last(struct pp_sampled_image *image)
{
	uint64_t cpu_ns = pp_proc_cpu_ns(image->pid);

	image->cpu_ns = MAX(image->cpu_ns, cpu_ns);
	image->is_ending = true;
	PP_FOR_EACH_SAMPLED_THREAD(thread, image)
		look(thread);
	note_end(image);
}
