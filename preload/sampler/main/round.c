#include "preload/sampler/main/round.h"

#include <string.h>
#include <sys/resource.h>

#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/sampler/wall/probe.h"
#include "preload/sampler/wall/wall.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"

/* Looking at threads takes no more than a quarter of a core. */
enum { REST_FACTOR = 3 };

static uint64_t flush_ns, services_ns, rested_ns;
static bool is_deserted, was_reset, is_new_child;
static int deserted_status;

/* A file is finished by an EXEC of its own process only if that is its last record. */
static struct pp_record exec_record;
static char *exec_blobs;

static size_t exec_blobs_size(void)
{
	return exec_record.child.arguments.size + exec_record.child.path.size + 1;
}

static void write_exec(void)
{
	if (!exec_blobs)
		return;
	exec_record.time_ns = pp_now_ns();
	pp_sinks_put(&exec_record);
	pp_unmap(exec_blobs, exec_blobs_size());
	exec_blobs = NULL;
}

static void hold_back_exec(const struct pp_record *record)
{
	struct pp_bytes arguments = record->child.arguments, path = record->child.path;

	write_exec();
	exec_record = *record;
	exec_blobs = pp_map(exec_blobs_size());
	if (!exec_blobs)
		return;
	exec_record.child.arguments.data = memcpy(exec_blobs, arguments.data, arguments.size);
	exec_record.child.path.data = memcpy(exec_blobs + arguments.size, path.data, path.size);
}

static void write_event(const struct pp_record *record)
{
	struct pp_record resolved = *record;

	if (record->type == PP_RECORD_EXEC && record->child.pid == pp_process.pid) {
		hold_back_exec(record);
		return;
	}
	if (record->type == PP_RECORD_MODULE)
		pp_modules_resolve_path(&resolved);
	pp_sinks_put(&resolved);
}

void pp_scan_flush(void)
{
	pp_scan_flush_threads();
	pp_queue_drain(write_event);
}

void pp_round_after_fork(void)
{
	is_new_child = true;
}

/* Left to the sampler, since a child made by clone may have one page of stack. */
static void tell_of_fork(void)
{
	if (is_new_child)
		PP_COMPONENTS_CALL(after_fork);
	is_new_child = false;
}

long pp_round_attach(void)
{
	tell_of_fork();
	exec_blobs = NULL;
	pp_proc_threads_attach();
	pp_outside_attach();
	long result = pp_file_attach();

	PP_COMPONENTS_CALL(attach);
	pp_scan_threads(pp_now_ns());
	pp_wall_restart();
	if (pp_plan.is_wall)
		pp_wall_look(pp_now_ns());
	flush_ns = pp_now_ns() + PP_FLUSH_INTERVAL_NS;
	services_ns = rested_ns = 0;
	is_deserted = was_reset = false;
	return result;
}

/* A process that takes no samples may be idle; or it may be gone, or have removed the handler. */
static void check_silence(void)
{
	is_deserted = pp_scan_host_is_gone(&deserted_status);
	if (pp_plan.period_ns == 0 || was_reset || !pp_handler_was_removed())
		return;
	was_reset = true;
	pp_note("the program removed the signal handler by a direct system call; no samples were "
		"taken on the CPU after that",
		0);
}

static void poll_services(uint64_t now_ns)
{
	services_ns = PP_NEVER;
	for (const struct pp_component *const *each = pp_components; *each; each++) {
		uint64_t due_ns = (*each)->poll ? (*each)->poll(now_ns) : PP_NEVER;

		services_ns = PP_MIN(services_ns, due_ns);
	}
}

static void write_out(uint64_t now_ns)
{
	bool is_due = now_ns >= flush_ns, has_samples = pp_scan_threads(now_ns);

	if (is_due && !has_samples)
		check_silence();
	if (is_due && pp_plan.period_ns > 0)
		pp_adopt_threads(now_ns);
	if (is_due && pp_plan.period_ns > 0 && !was_reset)
		pp_engine_find_missed(now_ns);
	pp_queue_drain(write_event);
	poll_services(now_ns);
	pp_file_check();
	pp_sinks_replan();
	if (is_due) {
		pp_sinks_put_progress(false);
		flush_ns += (now_ns - flush_ns) / PP_FLUSH_INTERVAL_NS * PP_FLUSH_INTERVAL_NS +
			    PP_FLUSH_INTERVAL_NS;
	}
	pp_sinks_flush();
}

static uint64_t look_at_threads(void)
{
	uint64_t start_ns = pp_now_ns();

	if (start_ns < rested_ns)
		return rested_ns;
	uint64_t cpu_ns = pp_thread_slots > 16 ? pp_sampler_cpu_ns() : 0,
		 due_ns = pp_wall_look(start_ns);

	if (cpu_ns > 0)
		rested_ns = start_ns + (REST_FACTOR + 1) * (pp_sampler_cpu_ns() - cpu_ns);
	return PP_MAX(due_ns, rested_ns);
}

uint64_t pp_round_run(bool is_asked)
{
	uint64_t now_ns = pp_now_ns();

	if (is_asked || now_ns >= flush_ns || now_ns >= services_ns)
		write_out(now_ns);
	uint64_t due_ns = pp_plan.is_wall ? look_at_threads() : PP_NEVER;

	due_ns = PP_MIN(due_ns, services_ns);
	if (pp_plan.period_ns > 0 || pp_scan_saw_direct_exit() || pp_seccomp_kills_threads)
		due_ns = PP_MIN(due_ns, flush_ns);
	return due_ns;
}

bool pp_round_found_host_gone(int *status_ret)
{
	*status_ret = is_deserted ? deserted_status : 0;
	return is_deserted;
}

void pp_round_detach(enum pp_detach_reason reason, int wait_status)
{
	pp_scan_write_missed();
	pp_scan_flush();
	if (reason == PP_DETACH_EXIT || reason == PP_DETACH_STOP) {
		pp_sinks_close(reason == PP_DETACH_EXIT ? PP_END_EXIT : PP_END_STOPPED,
			       wait_status);
		pp_file_close(PP_END_STOPPED, 0);
	}
	pp_sinks_flush();
	PP_COMPONENTS_CALL(detach, reason);
	pp_queue_drain(write_event);
	pp_sinks_put_progress(true);
	write_exec();
	pp_sinks_flush();
	if (reason == PP_DETACH_STOP)
		pp_plan_set(0, false);
	if (reason == PP_DETACH_STOP || reason == PP_DETACH_SUSPEND)
		pp_scan_detach();
}

void pp_round_give_up(long error)
{
	/* Past a limit on file sizes this thread would get a fatal signal. */
	if (pp_limit(RLIMIT_FSIZE) != UINT64_MAX)
		return;
	tell_of_fork();
	pp_plan_set(0, false);
	pp_proc_threads_detach();
	pp_outside_attach();
	pp_note("the recording ends here, since no sampler thread could be started", (int)-error);
	pp_file_attach();
	pp_file_close(PP_END_STOPPED, 0);
	pp_scan_detach();
}
