#include "outside/stop/privileged_exec.h"

#include <elf.h>
#include <glib.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "outside/proc/files.h"
#include "outside/stop/detour.h"
#include "outside/stop/procfs.h"

static bool confers_rights(pid_t tid, const struct statx *program)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);

	return (program->stx_mode & (S_ISUID | S_ISGID)) ||
	       getxattr(path, "security.capability", NULL, 0) > 0;
}

/* Whether execve's path leads to `program`. It may name a script or a closed descriptor. */
static bool leads_to(pid_t tid, uint64_t path_avma, const struct statx *program)
{
	/* It is the last string of the stack, so nothing can be read past its page. */
	char path[PATH_MAX + 1] = "";
	size_t length = 0;
	struct statx file;

	while (length < PATH_MAX && pp_procfs_read(tid, path_avma + length, path + length, 1) &&
	       path[length] != '\0')
		length++;

	g_autofree char *name = g_strconcat(path[0] == '/' ? "root" : "cwd/", path, NULL);

	return pp_procfs_stat(tid, name, &file) && file.stx_ino == program->stx_ino &&
	       file.stx_dev_major == program->stx_dev_major &&
	       file.stx_dev_minor == program->stx_dev_minor;
}

void pp_privileged_exec_redo(const struct pp_tracee *tracee)
{
	struct pp_detour_call again = { .call.number = SYS_execve, .data = "/proc/self/exe" };
	struct pp_detour detour;
	struct statx program;
	struct pp_regs regs;
	uint64_t argc;

	pp_tracee_regs(tracee, &regs);

	uint64_t sp = regs.value[PP_REG_SP];

	if (geteuid() == 0 || !pp_tracee_is_native(tracee) ||
	    !pp_procfs_stat(tracee->tid, "exe", &program) ||
	    !confers_rights(tracee->tid, &program) ||
	    !pp_procfs_read(tracee->tid, sp, &argc, sizeof(argc)) ||
	    !pp_detour_prepare(&detour, tracee))
		return;

	/* The process takes its name from the path. */
	uint64_t path_avma = pp_proc_auxv(tracee->tid, AT_EXECFN);

	again.call.arguments[0] =
		leads_to(tracee->tid, path_avma, &program) ? path_avma : detour.data_avma;
	/* A new stack has argc, the arguments, NULL and the environment. */
	again.call.arguments[1] = sp + sizeof(uint64_t);
	again.call.arguments[2] = sp + (argc + 2) * sizeof(uint64_t);
	pp_detour_take(&detour, &again);
}
