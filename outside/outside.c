#include "outside/outside.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "outside/record/old_pieces.h"
#include "outside/refusal.h"
#include "outside/sampling/cpu_time.h"
#include "outside/sampling/description.h"
#include "outside/sampling/image.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/jit_code.h"
#include "outside/sampling/lock_waits.h"
#include "outside/sampling/visit.h"
#include "outside/space/truncation.h"

#define SNAPSHOT_NS (500 * PP_MS_NS)
#define LONGEST_REST_NS (20 * PP_MS_NS)

/* While an interpreter is sampled by stops, its events only tell of its code and children. */
#define IDLE_PERIOD_NS (60 * PP_SECOND_NS)

struct pp_outside {
	struct pp_outside_options options;
	struct pp_sampled_run run;
	GHashTable *images;	     /* struct pp_sampled_image, by process id */
	struct pp_perf_rings *rings; /* or NULL */
	int rings_error;	     /* why not; 0 until they have been tried */
	bool is_draining;
	bool has_new_piece; /* since old ones were last removed */
	uint64_t due_ns, removal_due_ns;
	uint64_t round_cpu_ns; /* our CPU clock after the last round */
};

static struct pp_sampled_image *find_image(const struct pp_outside *outside, pid_t pid)
{
	return g_hash_table_lookup(outside->images, GINT_TO_POINTER(pid));
}

static void enter(struct pp_outside *outside, struct pp_sampled_image *image)
{
	g_hash_table_insert(outside->images, GINT_TO_POINTER(image->pid), image);
	outside->due_ns = 0;
	outside->has_new_piece |= outside->run.settings.rotate_ns || outside->run.settings.keep;
}

static bool is_wanted(const struct pp_outside *outside, pid_t pid, pid_t parent_pid)
{
	return !outside->run.is_snapshot &&
	       outside->options.is_wanted(pid, parent_pid, outside->options.context);
}

/*
 * Returns the new image, or NULL. A fork that only lived to call exec gets no file. `name` is the
 * new program's, since its arguments may not be there yet.
 */
static struct pp_sampled_image *follow_exec(struct pp_outside *outside,
					    struct pp_sampled_image *before, const char *name,
					    uint64_t time_ns)
{
	bool has_file =
		before->file || before->piece > 0 || (!before->is_fork && !before->awaits_exec);
	bool goes_on = before->awaits_exec || is_wanted(outside, before->pid, before->parent_pid);
	struct pp_sampled_image *image = goes_on ? pp_sampled_image_exec(before, time_ns) : NULL;

	/* What /proc has now is not of the old image. */
	before->is_described = true;
	g_hash_table_remove(outside->images, GINT_TO_POINTER(before->pid));
	if (before->events && before->needs_stops)
		pp_perf_events_set_period(before->events, outside->run.period_ns);
	if (image) {
		image->has_status = before->has_status;
		image->status = before->status;
		enter(outside, image);
		pp_image_log_name(pp_outside_thread_find(image, image->pid), name);
	}
	pp_sampled_image_end(
		before,
		(struct pp_record){ .type = has_file ? PP_RECORD_EXEC : 0,
				    .time_ns = time_ns,
				    .child = { .pid = before->pid, .path = pp_text_bytes(name) } });
	return image;
}

static void end_image(struct pp_outside *outside, struct pp_sampled_image *image,
		      enum pp_end_reason reason, uint64_t time_ns)
{
	struct pp_task_stat stat;

	/* The whole program ran between two looks. */
	if (image->awaits_exec && pp_proc_stat(image->process_fd, &stat) && !stat.is_fork)
		image = follow_exec(outside, image, stat.name, time_ns);

	struct pp_record end = { .type = image->awaits_exec ? 0 : PP_RECORD_END,
				 .time_ns = time_ns,
				 .end = { image->has_status ? PP_END_EXIT : reason,
					  image->status } };

	g_hash_table_remove(outside->images, GINT_TO_POINTER(image->pid));
	pp_sampled_image_end(image, end);
}

static void take_fork(struct pp_outside *outside, struct pp_outside_thread *parent,
		      const struct pp_perf_record *record)
{
	struct pp_sampled_image *image = parent->image,
				*other = find_image(outside, record->child_pid);

	if (record->child_pid == image->pid) {
		struct pp_outside_thread *thread =
			pp_outside_thread_get(image, record->child_tid, record->time_ns);

		thread->perf_set = thread->perf_set ?: parent->perf_set;
		if (!*thread->name)
			pp_image_log_name(thread, parent->name);
		return;
	}
	/* The id has come again before the end of its last holder was noticed. */
	if (other && other->start_ns < record->time_ns && g_hash_table_size(other->threads) == 0)
		end_image(outside, other, PP_END_GONE, record->time_ns);
	if (!find_image(outside, record->child_pid) &&
	    is_wanted(outside, record->child_pid, image->pid))
		enter(outside, pp_sampled_image_fork(parent, record->child_pid, record->time_ns));
}

/* The thread that a record is of; NULL if it is not sampled, or another event tells of it. */
static struct pp_outside_thread *thread_of(const struct pp_outside *outside,
					   const struct pp_perf_record *record)
{
	struct pp_sampled_image *image = find_image(outside, record->pid);
	uint64_t set =
		image && image->events && record->tid > 0 && record->time_ns >= image->start_ns
			? pp_perf_events_set_of(image->events, record->event_id)
			: 0;

	if (!set || (record->news == PP_PERF_EXIT && !pp_outside_thread_find(image, record->tid)))
		return NULL;
	struct pp_outside_thread *thread =
		pp_outside_thread_get(image, record->tid, record->time_ns);

	thread->perf_set = thread->perf_set ?: set;
	return thread->perf_set == set ? thread : NULL;
}

static void take_exec(struct pp_outside *outside, struct pp_outside_thread *thread,
		      const struct pp_perf_record *record)
{
	uint64_t set = thread->perf_set;
	struct pp_sampled_image *image =
		follow_exec(outside, thread->image, record->name, record->time_ns);

	if (image)
		pp_outside_thread_find(image, image->pid)->perf_set = set;
}

/* The records that were lost may have told of code. */
static void take_loss(struct pp_outside *outside)
{
	g_autoptr(GList) images = g_hash_table_get_values(outside->images);

	outside->run.perf_losses++;
	for (GList *each = images; each; each = each->next)
		((struct pp_sampled_image *)each->data)->may_lack_code = true;
}

static void take_record(const struct pp_perf_record *record, void *context)
{
	struct pp_outside *outside = context;
	struct pp_outside_thread *thread =
		record->news == PP_PERF_OTHER || record->news == PP_PERF_LOST
			? NULL
			: thread_of(outside, record);

	if (record->news == PP_PERF_LOST)
		take_loss(outside);
	if (!thread)
		return;
	struct pp_sampled_image *image = thread->image;

	if (record->news == PP_PERF_SAMPLE && !image->awaits_exec)
		pp_cpu_time_take_perf(thread, record);
	else if (record->news == PP_PERF_MAPPING)
		pp_code_map_add(image->code, &record->mapped, record->time_ns);
	else if (record->news == PP_PERF_EXEC)
		take_exec(outside, thread, record);
	else if (record->news == PP_PERF_FORK)
		take_fork(outside, thread, record);
	else if (record->news == PP_PERF_NAME && record->child_tid == record->tid)
		pp_image_log_name(thread, record->name);
	else if (record->news == PP_PERF_EXIT)
		pp_outside_thread_end(thread, record->time_ns);
}

/* The owner may call back from is_wanted. */
static void drain(struct pp_outside *outside)
{
	if (!outside->rings || outside->is_draining)
		return;
	outside->is_draining = true;
	pp_perf_rings_drain(outside->rings, pp_outside_now_ns(), take_record, outside);
	outside->is_draining = false;
}

static void take_stop(const struct pp_stopped *stopped, void *context)
{
	struct pp_outside *outside = context;

	drain(outside);

	const struct pp_sampled_image *image = find_image(outside, stopped->pid);
	struct pp_outside_thread *thread =
		image ? pp_outside_thread_find(image, stopped->tid) : NULL;

	if (thread)
		pp_cpu_time_take_stop(thread, stopped);
}

/* For an exec that no perf event has told of. */
static void follow_layout(struct pp_outside *outside, struct pp_sampled_image *image,
			  uint64_t now_ns)
{
	struct pp_task_stat stat = { 0 };

	pp_proc_stat(image->process_fd, &stat);
	image = follow_exec(outside, image, stat.name, now_ns);
	if (image)
		pp_sampled_image_read_code(image);
}

static void tend(struct pp_outside *outside, struct pp_sampled_image *image, uint64_t now_ns)
{
	if (image->is_gone) {
		end_image(outside, image, PP_END_GONE, image->exited_ns ?: now_ns);
		return;
	}
	if (image->has_other_layout) {
		follow_layout(outside, image, now_ns);
		return;
	}
	if (image->may_lack_code)
		pp_sampled_image_read_code(image);
	image->may_lack_code = false;
	if (image->events && image->needs_stops)
		pp_perf_events_set_period(image->events,
					  image->stops_refused_ns ||
							  pp_perf_events_are_shared(image->events)
						  ? outside->run.period_ns
						  : IDLE_PERIOD_NS);
	pp_visit(image, now_ns);
	outside->has_new_piece |= pp_sampled_image_rotate(image, now_ns);
}

/* Images rotate at different times, and each would find the same pieces too old. */
static void remove_old_pieces(struct pp_outside *outside, uint64_t now_ns)
{
	const struct pp_settings *settings = &outside->run.settings;

	if (!outside->has_new_piece || now_ns < outside->removal_due_ns)
		return;
	outside->has_new_piece = false;
	outside->removal_due_ns =
		now_ns + (settings->rotate_ns ? settings->rotate_ns / 4 : 60 * PP_SECOND_NS);
	pp_old_pieces_remove(outside->run.folder, settings);
	pp_loaded_binaries_renew_copies(outside->run.binaries);
}

/* The rings are drained before a quarter of one can be full. */
static uint64_t drain_gap_ns(const struct pp_outside *outside)
{
	const struct pp_perf_rings *rings = outside->rings;

	return rings ? rings->size / rings->stack_size / 4 * outside->run.period_ns : PP_SECOND_NS;
}

/* It rests for as long as it has worked. Stops then get fewer, and each weighs more. */
static uint64_t next_round_ns(struct pp_outside *outside, uint64_t due_ns)
{
	uint64_t now_ns = pp_outside_now_ns(), cpu_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t rest_ns = MIN(cpu_ns - outside->round_cpu_ns, LONGEST_REST_NS);
	/* So that no loop of the program stays in step with the rounds. */
	uint64_t jitter_ns = pp_random_from(now_ns) % (outside->run.period_ns / 2);

	outside->round_cpu_ns = cpu_ns;
	due_ns = MAX(due_ns + jitter_ns, now_ns + rest_ns);
	return MIN(due_ns, now_ns + drain_gap_ns(outside));
}

static void make_round(struct pp_outside *outside)
{
	drain(outside);

	g_autoptr(GList) pids = g_hash_table_get_keys(outside->images);
	uint64_t now_ns = pp_outside_now_ns(), due_ns = now_ns + PP_SECOND_NS;

	for (GList *each = pids; each; each = each->next) {
		struct pp_sampled_image *image = find_image(outside, GPOINTER_TO_INT(each->data));

		if (image && image->due_ns <= now_ns)
			tend(outside, image, now_ns);
		if ((image = find_image(outside, GPOINTER_TO_INT(each->data))))
			due_ns = MIN(due_ns, image->due_ns);
	}
	remove_old_pieces(outside, now_ns);
	pp_loaded_binaries_trim(outside->run.binaries, now_ns);
	outside->due_ns = next_round_ns(outside, due_ns);
}

static bool await_signal(struct pp_outside *outside, const sigset_t *signals, uint64_t deadline_ns,
			 siginfo_t *signal_ret)
{
	sigset_t awaited = *signals;

	sigaddset(&awaited, SIGCHLD);
	for (;;) {
		if (pp_outside_now_ns() >= outside->due_ns)
			make_round(outside);

		uint64_t now_ns = pp_outside_now_ns();
		struct timespec rest =
			pp_timespec(pp_excess(MIN(outside->due_ns, deadline_ns), now_ns));
		int number = sigtimedwait(&awaited, signal_ret, &rest);

		if (number == SIGCHLD && outside->run.stopper)
			pp_stopper_poll(outside->run.stopper);
		if (number > 0 && sigismember(signals, number))
			return true;
		if (pp_outside_now_ns() >= deadline_ns)
			return false;
	}
}

bool pp_outside_wait(struct pp_outside *outside, const sigset_t *signals, uint64_t deadline_ns,
		     siginfo_t *signal_ret)
{
	bool is_guarded = outside->run.stopper != NULL;

	if (is_guarded)
		pp_truncation_guard_begin();

	bool has_come = await_signal(outside, signals, deadline_ns, signal_ret);

	if (is_guarded)
		pp_truncation_guard_end();
	return has_come;
}

struct pp_outside *pp_outside_new(const struct pp_outside_options *options)
{
	struct pp_outside *outside = g_new0(struct pp_outside, 1);
	struct timespec tick = { 0 };

	/* The coarse clock advances once a tick. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	outside->options = *options;
	outside->run = (struct pp_sampled_run){
		.folder = options->run,
		.settings = options->settings,
		.period_ns = PP_SECOND_NS / options->settings.rate_hz,
		.tick_ns = MAX(pp_timespec_ns(tick), PP_MS_NS),
		.binaries = pp_loaded_binaries_new(options->run),
	};
	outside->images = g_hash_table_new(NULL, NULL);
	return outside;
}

/*
 * From Linux 6.12 on, a thread that asks for short time slices gets a CPU as soon as it wakes. Else
 * on a busy machine it would mostly get one as the program goes to sleep, and see it only there.
 */
static void ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} wish = { .size = sizeof(wish),
		   .nice = getpriority(PRIO_PROCESS, 0),
		   .runtime_ns = PP_MS_NS / 10 };

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &wish, 0);
}

/* A child that is started after this would inherit what it changes. */
static void prepare(struct pp_outside *outside)
{
	struct rlimit files;

	if (outside->run.stopper)
		return;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	ask_for_short_slices();
	outside->run.remote = pp_remote_new();
	outside->run.stopper = pp_stopper_new(take_stop, outside);
	outside->run.charged_cpu_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* NULL with errno. */
static struct pp_perf_events *open_events(struct pp_outside *outside, int process_fd, bool at_exec)
{
	if (outside->run.settings.engine == PP_ENGINE_TIMER)
		outside->rings_error = EOPNOTSUPP;
	if (!outside->rings && !outside->rings_error && !(outside->rings = pp_perf_rings_new()))
		outside->rings_error = errno;
	errno = outside->rings_error;
	if (!outside->rings)
		return NULL;
	outside->run.perf_stack_bytes = outside->rings->stack_size;

	g_autoptr(GArray) tids = pp_proc_list_threads(process_fd);

	return pp_perf_events_open(outside->rings, tids, outside->run.period_ns, at_exec);
}

/* What it has used so far has no stack. */
static void count_from_birth(struct pp_sampled_image *image)
{
	image->piece_cpu_ns = 0;
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (thread->clocks.cpu_ns >= image->run->period_ns)
			pp_image_log_unseen(thread, PP_RUNNING, image->start_ns,
					    thread->clocks.cpu_ns);
	}
}

bool pp_outside_add(struct pp_outside *outside, pid_t pid, enum pp_outside_start start,
		    GError **error)
{
	struct pp_task_stat stat;

	prepare(outside);
	pp_truncation_guard_begin();
	drain(outside);
	pp_truncation_guard_end();
	if (find_image(outside, pid))
		return true;
	int process_fd = pp_proc_open(pid);

	if (!pp_refusal_check_process(process_fd, pid, &stat, error)) {
		if (process_fd >= 0)
			close(process_fd);
		return false;
	}
	int stop_error = pp_refusal_of_stops(process_fd, pid);
	bool wants_events = !outside->run.is_snapshot || stop_error;
	struct pp_perf_events *events =
		wants_events ? open_events(outside, process_fd, start == PP_OUTSIDE_FROM_EXEC)
			     : NULL;

	if (!events && stop_error) {
		pp_refusal_explain(process_fd, pid, errno, stop_error, error);
		close(process_fd);
		return false;
	}
	struct pp_sampled_image *image =
		pp_sampled_image_new(&outside->run, pid, process_fd, events, pp_outside_now_ns());

	pp_perf_events_unref(events);
	image->parent_pid = stat.parent_pid;
	image->is_fork = stat.is_fork;
	image->awaits_exec = start == PP_OUTSIDE_FROM_EXEC;
	pp_sampled_image_adopt(image);
	if (start == PP_OUTSIDE_FROM_NOW) {
		image->earlier_reaped_ns = stat.reaped_ns;
		image->earlier_ns = image->cpu_ns + stat.reaped_ns;
	}
	pp_description_read(image);
	if (stop_error) {
		image->stops_refused_ns = image->start_ns;
		pp_refusal_note(image, stop_error);
	}
	if (start == PP_OUTSIDE_FROM_BIRTH)
		count_from_birth(image);
	enter(outside, image);
	return true;
}

void pp_outside_note_refusal(struct pp_outside *outside, pid_t pid, const GError *error)
{
	struct pp_sampled_image *image = pp_sampled_image_new(&outside->run, pid, pp_proc_open(pid),
							      NULL, pp_outside_now_ns());
	struct pp_task_stat stat = { 0 };
	bool is_there = pp_proc_stat(image->process_fd, &stat);
	struct pp_child_record program = {
		.pid = pid,
		.obstacle = error->code == ENOEXEC ? PP_OBSTACLE_32_BIT : PP_OBSTACLE_REFUSED,
		.path = pp_text_bytes(stat.name),
	};

	image->parent_pid = stat.parent_pid;
	pp_sampled_image_end(image, (struct pp_record){ .type = is_there ? PP_RECORD_EXEC : 0,
							.time_ns = image->start_ns,
							.child = program });
}

bool pp_outside_has(const struct pp_outside *outside, pid_t pid)
{
	return find_image(outside, pid) != NULL;
}

void pp_outside_remove(struct pp_outside *outside, pid_t pid)
{
	struct pp_sampled_image *image = find_image(outside, pid);
	uint64_t now_ns = pp_outside_now_ns();

	if (!image)
		return;
	pp_truncation_guard_begin();
	pp_visit_last(image, now_ns);
	pp_truncation_guard_end();
	end_image(outside, image, image->is_gone ? PP_END_GONE : PP_END_PIECE,
		  image->is_gone && image->exited_ns ? image->exited_ns : now_ns);
}

void pp_outside_note_exit(struct pp_outside *outside, pid_t pid, int status)
{
	pp_truncation_guard_begin();
	drain(outside);
	pp_truncation_guard_end();

	struct pp_sampled_image *image = find_image(outside, pid);

	if (!image)
		return;
	image->has_status = image->is_gone = true;
	image->status = status;
	pp_outside_remove(outside, pid);
}

static bool has_all_samples(const struct pp_sampled_image *image)
{
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (!thread->has_samples && !thread->is_gone)
			return false;
	}
	return true;
}

bool pp_outside_snapshot(struct pp_outside *outside, pid_t pid, GError **error)
{
	enum { NAMES_TIMEOUT_MS = 400 };
	uint64_t deadline_ns, now_ns;
	struct pp_sampled_image *image;
	siginfo_t signal;
	sigset_t none;

	sigemptyset(&none);
	outside->run.is_snapshot = true;
	outside->run.settings.mode = PP_MODE_WALL;
	if (!pp_outside_add(outside, pid, PP_OUTSIDE_FROM_NOW, error))
		return false;
	pp_outside_locks_preview(find_image(outside, pid));
	pp_image_jit_poll(find_image(outside, pid), pp_outside_now_ns(), NAMES_TIMEOUT_MS);
	deadline_ns = pp_outside_now_ns() + SNAPSHOT_NS;
	do {
		now_ns = pp_outside_now_ns();
		pp_outside_wait(outside, &none, now_ns + PP_MS_NS, &signal);
		image = find_image(outside, pid);
	} while (image && !has_all_samples(image) && now_ns < deadline_ns);
	if (!image)
		return true;
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (!thread->has_samples && !thread->is_gone)
			pp_image_log_unseen(thread, thread->is_asleep ? PP_BLOCKED : PP_RUNNING,
					    now_ns, outside->run.period_ns);
	}
	end_image(outside, image, PP_END_PIECE, pp_outside_now_ns());
	return true;
}

int pp_outside_free(struct pp_outside *outside)
{
	pp_truncation_guard_begin();
	drain(outside);
	pp_truncation_guard_end();

	g_autoptr(GList) pids = g_hash_table_get_keys(outside->images);

	for (GList *each = pids; each; each = each->next)
		pp_outside_remove(outside, GPOINTER_TO_INT(each->data));
	g_clear_pointer(&outside->run.stopper, pp_stopper_free);
	g_clear_pointer(&outside->rings, pp_perf_rings_free);
	g_clear_pointer(&outside->run.remote, pp_remote_free);
	pp_loaded_binaries_free(outside->run.binaries);
	g_hash_table_unref(outside->images);

	int error = outside->run.write_error;

	g_free(outside);
	return error;
}
