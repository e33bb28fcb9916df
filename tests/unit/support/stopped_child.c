#include "tests/unit/support/stopped_child.h"

#include <check.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "outside/stop/procfs.h"

struct pp_stop_scene *pp_scene;

static void note_stop(const struct pp_stopped *stopped, void *context)
{
	(void)context;
	pp_scene->last = *stopped;
	pp_scene->kernel_count += stopped->was_in_kernel;
	pp_scene->stop_count++;
}

static sigset_t only_sigchld(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	return signals;
}

void pp_scene_set_up(void)
{
	const sigset_t signals = only_sigchld();

	sigprocmask(SIG_BLOCK, &signals, NULL);
	pp_scene = mmap(NULL, sizeof(*pp_scene), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	pp_scene->stopper = pp_stopper_new(note_stop, NULL);
}

void pp_scene_tear_down(void)
{
	pp_stopper_free(pp_scene->stopper);
}

void pp_scene_renew_stopper(void)
{
	pp_stopper_free(pp_scene->stopper);
	pp_scene->stopper = pp_stopper_new(note_stop, NULL);
}

pid_t pp_scene_fork(void (*body)(int), int argument)
{
	pid_t pid = fork();

	if (pid == 0) {
		sigset_t none;

		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		body(argument);
		_exit(0);
	}
	return pid;
}

char pp_scene_state(pid_t tid)
{
	struct pp_tracee_status status = { 0 };

	pp_procfs_status(tid, &status);
	return status.state;
}

static void serve(void)
{
	const sigset_t signals = only_sigchld();

	sigtimedwait(&signals, NULL, &(struct timespec){ .tv_nsec = 1000000 });
	pp_stopper_poll(pp_scene->stopper);
}

static bool sleeps_in(pid_t tid, long number)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/syscall", tid);
	g_autofree char *prefix = g_strdup_printf("%ld ", number);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, prefix) &&
	       pp_scene_state(tid) == 'S';
}

void pp_scene_await_call(pid_t tid, long number)
{
	while (!sleeps_in(tid, number)) {
		if (pp_scene_state(tid) == 'Z')
			ck_abort_msg("The child has ended");
		serve();
	}
}

void pp_scene_await_release(pid_t tid)
{
	while (pp_stopper_holds(pp_scene->stopper, tid))
		serve();
}

void pp_scene_stop(pid_t pid, pid_t tid)
{
	int count = pp_scene->stop_count;

	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, pid, tid), 0);
	while (pp_scene->stop_count == count)
		serve();
}

void pp_scene_stop_often(pid_t pid, int count)
{
	for (int end = pp_scene->stop_count + count; pp_scene->stop_count < end;) {
		if (pp_stopper_request(pp_scene->stopper, pid, pid) == ESRCH)
			ck_abort_msg("The child has ended");
		pp_scene_await_release(pid);
		g_usleep(20);
	}
}

int pp_scene_reap(pid_t pid)
{
	int status;

	while (pp_scene_state(pid) != 'Z' || pp_stopper_holds(pp_scene->stopper, pid))
		serve();
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	return status;
}
