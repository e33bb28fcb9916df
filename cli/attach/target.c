#include "cli/attach/target.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/attach/process_facts.h"

#define TARGET_ERROR g_quark_from_static_string("pp-target-error")

static bool contains(const GArray *pids, pid_t pid)
{
	for (size_t i = 0; i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) == pid)
			return true;
	return false;
}

bool pp_targets_parse(const char *text, GArray *pids, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(text, ", \t\n", -1);
	bool has_any = false, is_good = true;

	for (char **word = words; is_good && *word; word++) {
		guint64 number = 0;

		if (!**word)
			continue;
		has_any = true;
		is_good = g_ascii_string_to_unsigned(*word, 10, 1, INT_MAX, &number, NULL);
		if (is_good && !contains(pids, (pid_t)number))
			g_array_append_vals(pids, &(pid_t){ (pid_t)number }, 1);
	}
	if (!has_any || !is_good)
		g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
			    "-p is '%s'; it must be a process id, or several with commas", text);
	return has_any && is_good;
}

bool pp_target_check(pid_t pid, GError **error)
{
	struct pp_task_stat facts;
	bool is_foreign = kill(pid, 0) != 0 && errno == EPERM;
	bool is_there = pp_process_facts_read(pid, &facts);

	if (!is_there && !is_foreign)
		g_set_error(error, TARGET_ERROR, ESRCH, "there is no process %d", pid);
	else if (is_there && pp_process_of_thread(pid) > 0 && pp_process_of_thread(pid) != pid)
		g_set_error(error, TARGET_ERROR, ESRCH, "%d is a thread of process %d", pid,
			    pp_process_of_thread(pid));
	else if (is_there && facts.is_kernel_thread)
		g_set_error(error, TARGET_ERROR, EINVAL,
			    "%d is a kernel thread, which runs no program", pid);
	else if (is_there && pp_process_has_ended(&facts))
		g_set_error(error, TARGET_ERROR, ESRCH,
			    "process %d has ended, and waits for its parent to collect it", pid);
	else if (pid == getpid())
		g_set_error(error, TARGET_ERROR, EINVAL, "process %d is this preprof", pid);
	else if (is_foreign)
		g_set_error(error, TARGET_ERROR, EPERM,
			    "permission denied: only its own user and root may profile process %d",
			    pid);
	else
		return true;
	return false;
}

static bool differs_from_ours(pid_t pid, const char *name)
{
	g_autofree char *its_path = g_strdup_printf("/proc/%d/%s", pid, name);
	g_autofree char *our_path = g_strconcat("/proc/self/", name, NULL);
	g_autofree char *its = g_file_read_link(its_path, NULL);
	g_autofree char *ours = g_file_read_link(our_path, NULL);

	return its && ours && !g_str_equal(its, ours);
}

char *pp_target_sysroot(pid_t pid)
{
	return differs_from_ours(pid, "ns/mnt") || differs_from_ours(pid, "root")
		       ? g_strdup_printf("/proc/%d/root", pid)
		       : NULL;
}
