#include "outside/stop/reaper.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum { GAP_US = 20000 };

struct pp_reaper {
	GThread *thread;
	GMutex lock;
	GCond has_ended;
	GHashTable *tids; /* NULL at the end */
};

/* Any thread of a process may wait for the tracees of another. */
static void collect_if_ended(void *tid, void *same, void *context)
{
	const id_t id = GPOINTER_TO_INT(tid);
	siginfo_t info = { 0 };

	(void)same;
	(void)context;
	if (waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && info.si_pid &&
	    info.si_code != CLD_TRAPPED)
		waitid(P_PID, id, &info, WEXITED | WNOHANG | __WALL);
}

static void *keep_collecting(void *data)
{
	struct pp_reaper *reaper = data;

	g_mutex_lock(&reaper->lock);
	while (reaper->tids) {
		g_hash_table_foreach(reaper->tids, collect_if_ended, NULL);
		g_cond_wait_until(&reaper->has_ended, &reaper->lock,
				  g_get_monotonic_time() + GAP_US);
	}
	g_mutex_unlock(&reaper->lock);
	return NULL;
}

struct pp_reaper *pp_reaper_new(void)
{
	struct utsname kernel;
	sigset_t all, before;

	if (uname(&kernel) == 0 && strverscmp(kernel.release, "5.7") >= 0)
		return NULL;

	struct pp_reaper *reaper = g_new0(struct pp_reaper, 1);

	g_mutex_init(&reaper->lock);
	g_cond_init(&reaper->has_ended);
	reaper->tids = g_hash_table_new(NULL, NULL);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	reaper->thread = g_thread_new("pp-reaper", keep_collecting, reaper);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return reaper;
}

void pp_reaper_free(struct pp_reaper *reaper)
{
	if (!reaper)
		return;
	g_mutex_lock(&reaper->lock);
	g_clear_pointer(&reaper->tids, g_hash_table_unref);
	g_cond_signal(&reaper->has_ended);
	g_mutex_unlock(&reaper->lock);
	g_thread_join(reaper->thread);
	g_cond_clear(&reaper->has_ended);
	g_mutex_clear(&reaper->lock);
	g_free(reaper);
}

void pp_reaper_watch(struct pp_reaper *reaper, pid_t tid)
{
	if (!reaper)
		return;
	g_mutex_lock(&reaper->lock);
	g_hash_table_add(reaper->tids, GINT_TO_POINTER(tid));
	g_mutex_unlock(&reaper->lock);
}

void pp_reaper_forget(struct pp_reaper *reaper, pid_t tid)
{
	if (!reaper)
		return;
	g_mutex_lock(&reaper->lock);
	g_hash_table_remove(reaper->tids, GINT_TO_POINTER(tid));
	g_mutex_unlock(&reaper->lock);
}
