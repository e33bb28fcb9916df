#include "preload/host/signals/send.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wake.h"

#if !__GLIBC_PREREQ(2, 30)
int tgkill(pid_t pid, pid_t tid, int number);
#endif

PP_INTERPOSE_VERSION(pthread_kill, "GLIBC_2.34");
/* This one fails for a thread that has ended. */
PP_INTERPOSE_OLD(pp_old_pthread_kill, pthread_kill, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE(tgkill);
PP_INTERPOSE(raise);
PP_INTERPOSE(kill);

/* Other signals end a process too, but are mostly sent to be waited for, and often. */
static void write_before(int number)
{
	bool is_for_ending = number == SIGTERM || number == SIGINT || number == SIGHUP ||
			     number == SIGQUIT || number == SIGPIPE || number == SIGABRT ||
			     number == SIGKILL;

	if (is_for_ending && pp_is_own_process() && pp_real_action(number).handler == SIG_DFL)
		pp_sampler_call((struct pp_job){ .run = pp_job_write_all });
}

static void owe(struct pp_thread *thread)
{
	if (thread && !thread->is_signal_blocked && pp_is_own_process())
		thread->host.is_owed = true;
}

static struct pp_thread *thread_with(pthread_t id)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread->pthread == id && pp_thread_is_live(thread))
			return thread;
	}
	return NULL;
}

static int send_to_thread(__typeof__(&pthread_kill) real, pthread_t id, int number)
{
	if (number == pp_signal)
		owe(thread_with(id));
	write_before(number);
	return real(id, number);
}

PP_EXPORT int pthread_kill(pthread_t id, int number)
{
	return send_to_thread(PP_REAL(pthread_kill), id, number);
}

int pp_old_pthread_kill(pthread_t id, int number)
{
	return send_to_thread(PP_REAL(pp_old_pthread_kill), id, number);
}

PP_EXPORT int raise(int number)
{
	if (number == pp_signal)
		owe(pp_self);
	write_before(number);
	return PP_REAL(raise)(number);
}

PP_EXPORT int kill(pid_t pid, int number)
{
	if (pid == 0 || pid == (pid_t)pp_process.pid)
		write_before(number);
	return PP_REAL(kill)(pid, number);
}

/*
 * A program that signals each thread in /proc/self/task would wait for the sampler's answer. It has
 * to allow for threads that have just ended, so the sampler looks like one.
 */
bool pp_send_prepare(int pid, int tid, int number)
{
	bool is_own = pid == (pid_t)pp_process.pid && tid > 0;

	if (is_own && tid == (pid_t)pp_sampler_tid) {
		errno = ESRCH;
		return false;
	}
	if (is_own && number == pp_signal)
		owe(pp_thread_find(tid));
	if (is_own)
		write_before(number);
	return true;
}

PP_EXPORT int tgkill(pid_t pid, pid_t tid, int number)
{
	return pp_send_prepare(pid, tid, number) ? PP_REAL(tgkill)(pid, tid, number) : -1;
}
