#include "preload/sampler/rights/watch.h"

#include <linux/capability.h>
#include <signal.h>

#include "preload/blocking/credentials.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/rights/assume.h"
#include "preload/sampler/rights/surroundings.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/pure/task_status.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/rights.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/timer.h"
#include "preload/signal_safe/state/wake.h"

#define ENDS "the recording ends here, since "
#define UNREAD_SANDBOX ENDS "the program has entered a sandbox that the sampler thread cannot read"

/* How often namespaces are compared, and how often a paused process is looked at. */
#define SLOW_INTERVAL_NS PP_SECOND_NS

#define PAUSED_CPU_NS (100 * PP_MS_NS)

static long status_fd = -1;
static int timer_id = -1;
static uint64_t looked_ns, compared_ns;
static bool has_other_model, is_probe_blind;

static void stop_timer(void)
{
	if (timer_id >= 0)
		pp_sys(timer_delete, timer_id);
	timer_id = -1;
}

static void close_status(void)
{
	if (status_fd >= 0)
		pp_sys(close, status_fd);
	status_fd = -1;
}

static void choose_other_model(void)
{
	PP_FOR_EACH_THREAD(thread) {
		uint32_t tid = thread->tid;

		if (!pp_thread_is_live(thread) || tid == pp_rights.model_tid)
			continue;
		close_status();
		stop_timer();
		has_other_model = true;
		pp_rights.model_tid = tid;
		return;
	}
}

void pp_watch_prepare(void)
{
	if (!pp_thread_find(pp_rights.model_tid))
		choose_other_model();
	if (status_fd < 0)
		status_fd = pp_proc_thread_open(pp_rights.model_tid, "status");
}

/* A first thread that has made the exit call itself keeps its block. */
static bool read_model(struct pp_task_status *status_ret)
{
	pp_watch_prepare();

	bool is_read = pp_task_status_read(status_fd, true, status_ret);

	if (is_read && status_ret->is_zombie)
		choose_other_model();
	return is_read && !status_ret->is_zombie;
}

/*
 * An idle process is not woken, so the looks follow the model's CPU clock. Only a sampler that has
 * capabilities to lose goes by the time of day.
 */
uint64_t pp_watch_paused(void)
{
	const struct itimerspec times = { pp_timespec(PAUSED_CPU_NS), pp_timespec(PAUSED_CPU_NS) };
	struct sigevent event = { .sigev_signo = PP_WAKE_SIGNAL,
				  .sigev_notify = SIGEV_THREAD_ID,
				  ._sigev_un._tid = (pid_t)pp_sampler_tid };
	struct pp_capabilities own;

	if (timer_id < 0 && pp_timer_budget() > 0 &&
	    pp_sys(timer_create, pp_thread_clock(pp_rights.model_tid), &event, &timer_id) == 0)
		pp_sys(timer_settime, timer_id, 0, &times, NULL);
	return pp_capabilities_get(0, &own) && own.permitted != 0 ? looked_ns + SLOW_INTERVAL_NS
								  : PP_NEVER;
}

/*
 * The model answers at its next sample, and the sampler's own probe before and after that shows
 * that the difference is in the model. One refusal ends the probing, since each may be logged.
 */
static bool has_unseen_domain(const struct pp_task_status *status)
{
	bool was_denied = atomic_exchange(&pp_rights.was_probe_denied, false);
	bool can_enter_domain =
		status->has_no_new_privs || (status->capabilities.effective >> CAP_SYS_ADMIN & 1);
	struct pp_thread *model =
		can_enter_domain && !is_probe_blind ? pp_thread_find(pp_rights.model_tid) : NULL;

	if (!model || model->is_asked_to_probe)
		return false;
	if (!was_denied)
		pp_rights.probed_pid = pp_sys(getppid);
	is_probe_blind = pp_rights.probed_pid == 0 || pp_rights_probe() != 0;
	model->is_asked_to_probe = !is_probe_blind && !was_denied;
	return was_denied && !is_probe_blind;
}

/* All that can be told without /proc. It covers a root that becomes another user. */
static bool has_more_capabilities(void)
{
	struct pp_capabilities own, model;

	return pp_capabilities_get(0, &own) && pp_capabilities_get(pp_rights.model_tid, &model) &&
	       (own.permitted & ~model.permitted);
}

static const char *look(uint64_t now_ns)
{
	struct pp_task_status status;

	/* A little short of the interval of the rounds, so that each has its look. */
	if (now_ns < looked_ns + PP_FLUSH_INTERVAL_NS * 9 / 10)
		return NULL;
	looked_ns = now_ns;

	if (has_other_model && pp_rights.has_other_landlock)
		return UNREAD_SANDBOX;
	if (!read_model(&status))
		return has_more_capabilities() ? ENDS
			       "the program has given up rights, and without /proc the sampler "
			       "thread cannot follow"
					       : NULL;
	pp_timer_count_queued(status.queued_signals);
	/* An ordinary user has to set no_new_privs before any sandbox. */
	if (status.filters > pp_rights.filters_at_start + pp_seccomp_count_on_sampler() ||
	    (status.has_no_new_privs && !pp_rights.has_no_new_privs))
		return UNREAD_SANDBOX;

	bool has_changed = status.credentials_hash != pp_rights.credentials_hash;
	bool checks_namespaces = has_changed || now_ns >= compared_ns + SLOW_INTERVAL_NS;

	if (checks_namespaces)
		compared_ns = now_ns;
	if (pp_surroundings_follow(checks_namespaces) == PP_CANNOT_FOLLOW)
		return ENDS "the sampler thread could not follow the program into its root "
			    "directory or namespaces";
	if (has_changed && !pp_assume_status(&status))
		return ENDS "the sampler thread could not follow the program's change of user, "
			    "groups or capabilities";
	pp_rights.credentials_hash = status.credentials_hash;
	return has_unseen_domain(&status) ? UNREAD_SANDBOX : NULL;
}

const char *pp_watch_model(uint64_t now_ns)
{
	const char *why = look(now_ns);

	if (!pp_proc_is_held())
		close_status();
	return why;
}

static void begin_watching(void)
{
	status_fd = timer_id = -1;
	looked_ns = pp_now_ns();
	compared_ns = 0;
	has_other_model = is_probe_blind = false;
	pp_rights.has_copied_filter = pp_rights.was_probe_denied = false;
}

static void detach(enum pp_detach_reason reason __attribute__((unused)))
{
	stop_timer();
}

const struct pp_component pp_component_watch = { .new_sampler = begin_watching, .detach = detach };
