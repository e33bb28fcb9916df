#include "outside/refusal.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "outside/sampling/image_log.h"

bool pp_refusal_check_process(int process_fd, pid_t pid, struct pp_task_stat *stat_ret,
			      GError **error)
{
	if (process_fd < 0 || !pp_proc_stat(process_fd, stat_ret) ||
	    (pp_task_has_ended(stat_ret) && stat_ret->thread_count <= 1))
		g_set_error(error, PP_OUTSIDE_ERROR, ESRCH, "there is no process %d", pid);
	else if (stat_ret->is_kernel_thread)
		g_set_error(error, PP_OUTSIDE_ERROR, EINVAL, "process %d is part of the kernel",
			    pid);
	else if (pp_proc_is_32_bit(process_fd))
		g_set_error(error, PP_OUTSIDE_ERROR, ENOEXEC,
			    "process %d is a 32-bit program, which preprof cannot sample", pid);
	else
		return true;
	return false;
}

/* The file takes the same right as ptrace. A seccomp filter refuses even an id of 0. */
int pp_refusal_of_stops(int process_fd, pid_t pid)
{
	struct pp_proc_task task = pp_task_of(process_fd, pid);
	char line[PP_TASK_LINE_SIZE];
	int error = pp_task_call(&task, line) ? 0 : errno;

	pp_task_close(&task);
	if (error == EPERM || error == EACCES)
		return error;
	return ptrace(PTRACE_SEIZE, 0, NULL, NULL) == 0 || errno == ESRCH ? 0 : errno;
}

static int64_t read_setting(const char *name)
{
	g_autofree char *path = g_build_filename("/proc/sys/kernel", name, NULL), *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
}

static char *why_no_perf(int error)
{
	int64_t paranoia = read_setting("perf_event_paranoid");

	if (error == EOPNOTSUPP)
		return g_strdup("--engine timer turns them off");
	if (error == EMFILE)
		return g_strdup("it has too many threads for `ulimit -n`");
	if (paranoia > 2)
		return g_strdup_printf("kernel.perf_event_paranoid is %d, and 2 would allow them",
				       (int)paranoia);
	return g_strdup_printf(
		"%s; kernel.perf_event_paranoid allows them, so a seccomp filter or a "
		"security module does not",
		g_strerror(error));
}

static char *why_no_stops(int error)
{
	int64_t scope = read_setting("yama/ptrace_scope");

	if (scope > 0)
		return g_strdup_printf("kernel.yama.ptrace_scope is %d, and 0 would allow it",
				       (int)scope);
	return g_strdup_printf("%s; kernel.yama.ptrace_scope allows it, so a seccomp filter or a "
			       "security module does not",
			       g_strerror(error));
}

void pp_refusal_explain(int process_fd, pid_t pid, int perf_error, int stop_error, GError **error)
{
	g_autofree char *program = pp_proc_read_link(process_fd, "exe");
	g_autofree char *perf = why_no_perf(perf_error), *stops = why_no_stops(stop_error);
	struct stat status;

	if (geteuid() != 0 && fstat(process_fd, &status) == 0 && status.st_uid != geteuid())
		g_set_error(error, PP_OUTSIDE_ERROR, EPERM,
			    "process %d is another user's; run preprof as that user, or as root",
			    pid);
	else if (!program)
		g_set_error(error, PP_OUTSIDE_ERROR, EPERM,
			    "process %d has changed its user, or closed itself to debuggers "
			    "(PR_SET_DUMPABLE); only root with CAP_SYS_PTRACE can sample it",
			    pid);
	else
		g_set_error(
			error, PP_OUTSIDE_ERROR, EPERM,
			"the kernel allows neither way to sample process %d: no perf events (%s) "
			"and no ptrace (%s)",
			pid, perf, stops);
}

void pp_refusal_note(struct pp_sampled_image *image, int stop_error)
{
	g_autofree char *why = why_no_stops(stop_error);
	g_autofree char *text = g_strdup_printf(
		"its memory may not be read (%s), so waits, system time and interpreters have no "
		"stacks, and deep stacks are cut",
		why);

	pp_image_log_note(image, text, 0);
}
