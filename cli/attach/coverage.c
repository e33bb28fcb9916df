#include "cli/attach/coverage.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analyze/base/common.h"
#include "analyze/base/units.h"
#include "cli/attach/descendants.h"
#include "cli/attach/library_signs.h"
#include "cli/live/capture_set.h"
#include "outside/outside.h"
#include "outside/proc/clock.h"

/*
 * The rest between two looks grows with the time since a process last came or changed. It is
 * shortest where a process that is found late has lost samples, and longer while the library has
 * had them all. Looking takes a set share of a core at most.
 */
struct look_pace {
	uint64_t least_rest_ns;
	unsigned rest_factor; /* times the CPU time of the look before */
};

static const struct look_pace eager = { 2 * PP_MS_NS, 20 }, relaxed = { 10 * PP_MS_NS, 500 };
static const uint64_t most_rest_ns = 50 * PP_MS_NS;
enum { REST_AGE_DIVISOR = 32 };

/*
 * How long the library may take to get a sampler going before the process is sampled from outside.
 * Time on the clock counts only in wall mode, where a process that waits is missed too.
 */
struct library_patience {
	uint64_t cpu_ns, wall_ns;
};

/* For the loader and the constructors before ours; for a fork, an exit or a change of namespace. */
static const struct library_patience after_exec = { 100 * PP_MS_NS, 1000 * PP_MS_NS },
				     otherwise = { 20 * PP_MS_NS, 500 * PP_MS_NS };

/* A process that is not in doubt is examined again after a quarter of the time since its change. */
enum { EXAMINATION_AGE_DIVISOR = 4 };
static const uint64_t most_examination_gap_ns = 1000 * PP_MS_NS;

enum recording_way {
	UNDECIDED,
	BY_LIBRARY,
	BY_CAPTURE,
	FROM_OUTSIDE,
	REFUSED, /* in this image */
};

struct covered_process {
	pid_t pid;
	uint64_t rank; /* in the order of finding, in which parents come first */
	enum recording_way way;
	enum pp_outside_start start; /* for when it is next added to the outside sampler */
	bool is_older;		     /* than the recording, and not yet decided */
	bool is_counted_as_refused;
	pid_t sampler; /* with BY_LIBRARY */
	uint64_t changed_ns, due_ns;
	uint64_t changed_cpu_ns;

	/* Of the image that was last seen. */
	uint64_t stack_avma;
	bool has_prospect, had_library, is_uncapturable;
	enum pp_library_prospect prospect;
};

struct pp_coverage {
	struct pp_coverage_options options;
	struct pp_descendants *descendants;
	struct pp_outside *outside;
	struct pp_capture_set *captures; /* NULL unless the library's processes are captured */
	GHashTable *processes;		 /* struct covered_process, by id */
	const struct look_pace *pace;
	uint64_t changed_ns, next_look_ns, found_count;
	bool is_first_look;
	size_t refusals;
	GError *first_refusal;
};

static struct covered_process *find(const struct pp_coverage *coverage, pid_t pid)
{
	return g_hash_table_lookup(coverage->processes, GINT_TO_POINTER(pid));
}

static void set_way(struct pp_coverage *coverage, struct covered_process *process,
		    enum recording_way way)
{
	process->way = way;
	process->changed_ns = process->due_ns = coverage->changed_ns = pp_monotonic_ns();
	process->changed_cpu_ns = way == UNDECIDED ? pp_proc_cpu_ns(process->pid) : 0;
	if (way == UNDECIDED)
		return;
	process->is_older = false;
	process->start = PP_OUTSIDE_FROM_NOW;
	process->had_library |= way == BY_LIBRARY || way == BY_CAPTURE;
	if (way == FROM_OUTSIDE)
		coverage->pace = &eager;
}

static struct covered_process *enter(struct pp_coverage *coverage, pid_t pid)
{
	struct covered_process *process = g_new0(struct covered_process, 1);

	process->pid = pid;
	process->rank = coverage->found_count++;
	process->is_older = coverage->is_first_look;
	process->start = process->is_older ? PP_OUTSIDE_FROM_NOW : PP_OUTSIDE_FROM_BIRTH;
	set_way(coverage, process, UNDECIDED);
	g_hash_table_insert(coverage->processes, GINT_TO_POINTER(pid), process);
	return process;
}

static void on_found(pid_t pid, void *context)
{
	enter(context, pid);
}

/* For a process that is known to belong. NULL if it is gone. */
static struct covered_process *adopt(struct pp_coverage *coverage, pid_t pid,
				     struct pp_task_stat *facts_ret)
{
	if (!pp_process_facts_read(pid, facts_ret) || pp_process_has_ended(facts_ret))
		return NULL;
	pp_descendants_note(coverage->descendants, pid, facts_ret);
	return find(coverage, pid) ?: enter(coverage, pid);
}

static void count_refusal(struct pp_coverage *coverage, struct covered_process *process,
			  const GError *error)
{
	if (process && process->is_counted_as_refused)
		return;
	if (process)
		process->is_counted_as_refused = true;
	if (coverage->refusals++ == 0)
		coverage->first_refusal = g_error_copy(error);
}

/* A parent that has the library lists its children by itself. */
static void refuse(struct pp_coverage *coverage, struct covered_process *process, pid_t parent_pid,
		   const GError *error)
{
	if (!process->is_counted_as_refused &&
	    (coverage->options.library_use != PP_LIBRARY_WRITES_RUN ||
	     pp_outside_has(coverage->outside, parent_pid)))
		pp_outside_note_refusal(coverage->outside, process->pid, error);
	count_refusal(coverage, process, error);
}

static void note_image(struct pp_coverage *coverage, struct covered_process *process,
		       const struct pp_task_stat *facts)
{
	pp_descendants_note(coverage->descendants, process->pid, facts);
	if (facts->stack_avma == 0 || facts->stack_avma == process->stack_avma)
		return;
	if (process->stack_avma != 0 && (process->way == UNDECIDED || process->way == REFUSED))
		set_way(coverage, process, UNDECIDED);
	process->stack_avma = facts->stack_avma;
	process->has_prospect = process->had_library = process->is_uncapturable = false;
}

/* False if an exec or the exit came between, so that what was read says nothing. */
static bool learn_prospect(struct covered_process *process, const struct pp_task_stat *facts)
{
	struct pp_task_stat after;

	if (process->has_prospect)
		return true;
	process->prospect = pp_library_prospect_of(process->pid, !facts->is_fork);
	process->has_prospect = facts->stack_avma != 0 &&
				pp_process_facts_read(process->pid, &after) &&
				after.stack_avma == facts->stack_avma;
	return process->has_prospect;
}

/* Whether the library records it from now on. */
static bool leave_to_library(struct pp_coverage *coverage, struct covered_process *process,
			     const struct pp_task_stat *facts)
{
	bool is_captured =
		coverage->captures && pp_capture_set_has(coverage->captures, process->pid);

	if (coverage->options.library_use == PP_LIBRARY_IGNORED || process->is_uncapturable)
		return false;
	process->sampler = is_captured ? 0 : pp_library_find_sampler(process->pid);
	if (!is_captured && !process->sampler)
		return false;
	if (coverage->captures ? !pp_capture_set_add(coverage->captures, process->pid)
			       : !facts->is_hidden &&
					 !pp_library_sampler_writes(process->pid, process->sampler))
		return false;
	if (pp_outside_has(coverage->outside, process->pid))
		pp_outside_remove(coverage->outside, process->pid);
	set_way(coverage, process, coverage->captures ? BY_CAPTURE : BY_LIBRARY);
	return true;
}

static bool waits_for_library(const struct pp_coverage *coverage, struct covered_process *process,
			      const struct pp_task_stat *facts)
{
	if (coverage->options.library_use == PP_LIBRARY_IGNORED || process->is_older ||
	    process->is_uncapturable)
		return false;
	/* /proc shows nothing of a process whose first thread has left the others behind. */
	bool is_shown = !facts->is_hidden && !pp_task_has_ended(facts);

	if (is_shown && !learn_prospect(process, facts))
		return true;
	if (is_shown && process->prospect == PP_LIBRARY_ABSENT)
		return false;
	const struct library_patience *patience =
		!facts->is_fork && !process->had_library && !process->sampler ? &after_exec
									      : &otherwise;

	return pp_proc_cpu_ns(process->pid) < process->changed_cpu_ns + patience->cpu_ns &&
	       (coverage->options.settings.mode != PP_MODE_WALL ||
		pp_monotonic_ns() < process->changed_ns + patience->wall_ns);
}

/* The kernel refuses a process that is on its way out, which is no loss. */
static bool is_ending(pid_t pid)
{
	struct pp_task_stat facts;

	return !pp_process_facts_read(pid, &facts) || facts.is_exiting;
}

static bool add_outside(struct pp_coverage *coverage, struct covered_process *process,
			GError **error)
{
	bool is_added = pp_outside_add(coverage->outside, process->pid, process->start, error);

	set_way(coverage, process, is_added ? FROM_OUTSIDE : REFUSED);
	return is_added;
}

/* Fails if it is refused. */
static bool decide(struct pp_coverage *coverage, struct covered_process *process,
		   const struct pp_task_stat *facts, GError **error)
{
	if (leave_to_library(coverage, process, facts) ||
	    waits_for_library(coverage, process, facts))
		return true;
	/* Time from its birth could be counted twice where the library had it, unseen by us. */
	if (coverage->options.library_use != PP_LIBRARY_IGNORED &&
	    (!pp_outside_has(coverage->outside, facts->parent_pid) ||
	     (!facts->is_fork && !coverage->captures)))
		process->start = PP_OUTSIDE_FROM_NOW;
	return add_outside(coverage, process, error);
}

static bool library_may_come(const struct pp_coverage *coverage, struct covered_process *process,
			     const struct pp_task_stat *facts)
{
	return coverage->options.library_use != PP_LIBRARY_IGNORED &&
	       learn_prospect(process, facts) && process->prospect != PP_LIBRARY_ABSENT;
}

/* Most processes of a build or a script never use more, and so are never looked into. */
static bool is_negligible(const struct pp_coverage *coverage, pid_t pid)
{
	uint64_t cpu_ns =
		coverage->pace == &relaxed && coverage->options.settings.mode == PP_MODE_CPU
			? pp_proc_cpu_ns(pid)
			: 0;

	return cpu_ns > 0 && cpu_ns < 3 * PP_MS_NS;
}

/* False if it has ended. */
static bool examine(struct pp_coverage *coverage, struct covered_process *process, uint64_t now_ns)
{
	struct pp_task_stat facts;
	g_autoptr(GError) error = NULL;

	if (process->way == UNDECIDED && is_negligible(coverage, process->pid))
		return true;
	if (!pp_process_facts_read(process->pid, &facts) || pp_process_has_ended(&facts) ||
	    !pp_descendants_has(coverage->descendants, process->pid))
		return false;
	note_image(coverage, process, &facts);
	if (process->way == UNDECIDED) {
		if (!decide(coverage, process, &facts, &error) && !is_ending(process->pid))
			refuse(coverage, process, facts.parent_pid, error);
	} else if (process->way == REFUSED || library_may_come(coverage, process, &facts)) {
		leave_to_library(coverage, process, &facts);
	}
	uint64_t age_ns = now_ns - MIN(now_ns, process->changed_ns);

	process->due_ns =
		now_ns + MIN(age_ns / EXAMINATION_AGE_DIVISOR,
			     process->way == UNDECIDED ? most_rest_ns : most_examination_gap_ns);
	return true;
}

/* Each of these tests is one system call at most. */
static bool is_still_recorded(const struct pp_coverage *coverage,
			      const struct covered_process *process)
{
	switch (process->way) {
	case BY_LIBRARY:
		return pp_library_sampler_lives(process->pid, process->sampler);
	case BY_CAPTURE:
		return pp_capture_set_has(coverage->captures, process->pid);
	case FROM_OUTSIDE:
		return pp_outside_has(coverage->outside, process->pid);
	default:
		return true;
	}
}

/* Reports take no process for the parent of one whose recording began earlier. */
static int compare_ranks(const void *one, const void *other, void *coverage)
{
	return PP_COMPARE(find(coverage, *(const pid_t *)one)->rank,
			  find(coverage, *(const pid_t *)other)->rank);
}

static void look(struct pp_coverage *coverage)
{
	uint64_t cpu_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns;
	GHashTableIter each;
	void *value;

	if (coverage->captures)
		pp_capture_set_poll(coverage->captures);
	pp_descendants_find_new(coverage->descendants);
	now_ns = pp_monotonic_ns();
	/* A copy, since the outside sampler and the captures may tell of more meanwhile. */
	g_autoptr(GArray) due = g_array_new(false, false, sizeof(pid_t));

	for (g_hash_table_iter_init(&each, coverage->processes);
	     g_hash_table_iter_next(&each, NULL, &value);) {
		struct covered_process *process = value;
		bool has_changed = !is_still_recorded(coverage, process);

		if (has_changed)
			set_way(coverage, process, UNDECIDED);
		if (has_changed || (process->way != BY_LIBRARY && process->way != BY_CAPTURE &&
				    now_ns >= process->due_ns))
			g_array_append_val(due, process->pid);
	}
	g_array_sort_with_data(due, compare_ranks, coverage);
	for (size_t i = 0; i < due->len; i++) {
		pid_t pid = g_array_index(due, pid_t, i);

		if (examine(coverage, find(coverage, pid), now_ns))
			continue;
		pp_descendants_forget(coverage->descendants, pid);
		g_hash_table_remove(coverage->processes, GINT_TO_POINTER(pid));
	}
	cpu_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	now_ns = pp_monotonic_ns();

	uint64_t rest_ns = MAX((now_ns - coverage->changed_ns) / REST_AGE_DIVISOR,
			       cpu_ns * coverage->pace->rest_factor);

	/*
	 * Many processes, or a /proc that must be listed, may make even the longest rest too short.
	 */
	coverage->next_look_ns =
		now_ns + MAX(CLAMP(rest_ns, coverage->pace->least_rest_ns, most_rest_ns),
			     MIN(cpu_ns * eager.rest_factor, most_examination_gap_ns));
}

/*
 * What is gone cannot be asked, and is kept. If the library did record it, readers leave our
 * samples out (analyze/input/handover.h).
 */
static bool is_wanted(pid_t pid, G_GNUC_UNUSED pid_t parent_pid, void *context)
{
	struct pp_coverage *coverage = context;
	struct pp_task_stat facts;

	if (pid == coverage->options.excluded_pid ||
	    (coverage->captures && pp_capture_set_has(coverage->captures, pid)))
		return false;
	struct covered_process *process = adopt(coverage, pid, &facts);

	if (!process)
		return true;
	note_image(coverage, process, &facts);

	int process_fd = pp_proc_open(pid);
	bool is_left = (coverage->options.library_use == PP_LIBRARY_WRITES_RUN && !facts.is_fork &&
			library_may_come(coverage, process, &facts)) ||
		       pp_proc_is_32_bit(process_fd);

	if (process_fd >= 0)
		close(process_fd);
	set_way(coverage, process, is_left ? UNDECIDED : FROM_OUTSIDE);
	return !is_left;
}

static void on_fork(pid_t pid, void *context)
{
	struct pp_task_stat facts;
	struct covered_process *process = adopt(context, pid, &facts);

	/* Its capture may end before it is examined. */
	if (process)
		process->start = PP_OUTSIDE_FROM_NOW;
}

/* One whose capture does not begin is sampled from outside. */
static void on_capture_failure(pid_t pid, const GError *error, void *context)
{
	struct covered_process *process = find(context, pid);

	if (process)
		process->is_uncapturable = true;
	if (!process || error->code != ECONNREFUSED)
		count_refusal(context, process, error);
}

struct pp_coverage *pp_coverage_new(const struct pp_coverage_options *options)
{
	struct pp_coverage *coverage = g_new0(struct pp_coverage, 1);
	bool is_preloading = options->library_use == PP_LIBRARY_WRITES_RUN;
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	coverage->options = *options;
	coverage->pace = is_preloading ? &relaxed : &eager;
	coverage->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	coverage->descendants = pp_descendants_new(&(struct pp_descendants_options){
		options->excluded_pid, is_preloading ? options->run : NULL, on_found, coverage });
	coverage->outside =
		pp_outside_new(&(struct pp_outside_options){ .run = options->run,
							     .settings = options->settings,
							     .is_wanted = is_wanted,
							     .context = coverage });
	if (options->library_use == PP_LIBRARY_CAPTURED)
		coverage->captures = pp_capture_set_new(&(struct pp_capture_set_options){
			options->run, options->settings, on_fork, on_capture_failure, coverage,
			options->keeps_binaries });
	return coverage;
}

bool pp_coverage_add_running(struct pp_coverage *coverage, const pid_t *pids, size_t count,
			     GError **error)
{
	struct pp_task_stat facts;

	coverage->is_first_look = true;
	for (size_t i = 0; i < count; i++)
		adopt(coverage, pids[i], &facts);
	pp_descendants_find_all(coverage->descendants);
	coverage->is_first_look = false;
	for (size_t i = 0; i < count; i++) {
		struct covered_process *process = adopt(coverage, pids[i], &facts);

		if (process)
			note_image(coverage, process, &facts);
		if (process && process->way == UNDECIDED &&
		    !decide(coverage, process, &facts, error))
			return false;
	}
	look(coverage);
	coverage->next_look_ns = 0;
	return true;
}

void pp_coverage_add_preloaded(struct pp_coverage *coverage, pid_t pid)
{
	struct pp_task_stat facts;

	adopt(coverage, pid, &facts);
	pp_descendants_find_since(coverage->descendants, pid);
	coverage->next_look_ns = pp_monotonic_ns() + coverage->pace->least_rest_ns;
}

bool pp_coverage_add_held(struct pp_coverage *coverage, pid_t pid, GError **error)
{
	struct pp_task_stat facts;
	struct covered_process *process = adopt(coverage, pid, &facts);

	if (!process)
		return true;
	note_image(coverage, process, &facts);
	process->start = PP_OUTSIDE_FROM_EXEC;
	process->is_counted_as_refused = !add_outside(coverage, process, error);
	return !process->is_counted_as_refused;
}

bool pp_coverage_wait(struct pp_coverage *coverage, const sigset_t *signals, uint64_t deadline_ns,
		      siginfo_t *signal_ret)
{
	for (;;) {
		/* Before the wait, which a stream of signals might never let run out. */
		if (pp_monotonic_ns() >= coverage->next_look_ns) {
			look(coverage);
			if (pp_coverage_has_ended(coverage))
				return false;
		}
		if (pp_outside_wait(coverage->outside, signals,
				    MIN(deadline_ns, coverage->next_look_ns), signal_ret))
			return true;
		if (pp_monotonic_ns() >= deadline_ns)
			return false;
	}
}

void pp_coverage_let_go(struct pp_coverage *coverage)
{
	pp_outside_let_go(coverage->outside);
}

bool pp_coverage_has_ended(const struct pp_coverage *coverage)
{
	return g_hash_table_size(coverage->processes) == 0;
}

void pp_coverage_note_exit(struct pp_coverage *coverage, pid_t pid, int status)
{
	pp_outside_note_exit(coverage->outside, pid, status);
}

static char *describe_refusals(const struct pp_coverage *coverage)
{
	if (coverage->refusals <= 1)
		return coverage->refusals ? g_strdup(coverage->first_refusal->message) : NULL;
	return g_strdup_printf(
		"%s; and %s could not be recorded either", coverage->first_refusal->message,
		pp_plural(coverage->refusals - 1, "other process", "other processes").text);
}

char *pp_coverage_finish(struct pp_coverage *coverage)
{
	if (coverage->captures)
		pp_capture_set_stop(coverage->captures);

	int error = pp_outside_free(coverage->outside);

	if (coverage->captures)
		pp_capture_set_finish(coverage->captures);

	char *refusals = error ? g_strconcat("samples from outside could not all be written: ",
					     g_strerror(error), NULL)
			       : describe_refusals(coverage);

	pp_descendants_free(coverage->descendants);
	g_hash_table_unref(coverage->processes);
	g_clear_error(&coverage->first_refusal);
	g_free(coverage);
	return refusals;
}
