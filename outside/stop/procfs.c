#include "outside/stop/procfs.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "outside/proc/files.h"
#include "outside/proc/memory.h"
#include "outside/proc/task.h"

bool pp_procfs_status(pid_t tid, struct pp_tracee_status *status_ret)
{
	const uint64_t ignored_by_default =
		pp_tracee_signal_bit(SIGCHLD) | pp_tracee_signal_bit(SIGCONT) |
		pp_tracee_signal_bit(SIGURG) | pp_tracee_signal_bit(SIGWINCH);
	g_autofree char *text = pp_proc_read_of(tid, "status", NULL);
	const char *state = text ? strstr(text, "\nState:\t") : NULL;

	if (!state)
		return false;
	*status_ret = (struct pp_tracee_status){
		.state = state[strlen("\nState:\t")],
		.parent_pid = (pid_t)pp_proc_field(text, "\nPPid:", 10),
		.tracer_tid = (pid_t)pp_proc_field(text, "\nTracerPid:", 10),
		.has_seccomp = pp_proc_field(text, "\nSeccomp:", 10) != 0,
		.pending = (pp_proc_field(text, "\nSigPnd:", 16) |
			    pp_proc_field(text, "\nShdPnd:", 16)) &
			   ~pp_proc_field(text, "\nSigBlk:", 16),
		.blocked = pp_proc_field(text, "\nSigBlk:", 16),
		.caught = pp_proc_field(text, "\nSigCgt:", 16),
		.ignored = pp_proc_field(text, "\nSigIgn:", 16) |
			   (ignored_by_default & ~pp_proc_field(text, "\nSigCgt:", 16)),
	};
	return true;
}

bool pp_procfs_cpu_ns(pid_t tid, uint64_t *cpu_ns_ret)
{
	struct pp_proc_task task = pp_task_of(pp_proc_open(tid), tid);
	struct pp_task_clocks clocks = { 0 };

	if (task.process_fd < 0)
		return false;
	pp_task_clocks(&task, &clocks);
	pp_task_close(&task);
	close(task.process_fd);
	*cpu_ns_ret = clocks.cpu_ns;
	return clocks.cpu_ns != 0;
}

bool pp_procfs_stat(pid_t tid, const char *name, struct statx *stat_ret)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);

	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MODE | STATX_INO,
		     stat_ret) == 0;
}

/* Before Linux 5.15, all types of Unix socket have one protocol name. */
static bool is_listed_as_stream(pid_t tid, uint64_t inode)
{
	g_autofree char *table = pp_proc_read_of(tid, "net/unix", NULL);
	g_autofree char *row = g_strdup_printf(" %04X 03 %5" G_GUINT64_FORMAT, SOCK_STREAM, inode);

	for (const char *at = table; at && (at = strstr(at, row)); at++) {
		if (!g_ascii_isdigit(at[strlen(row)]))
			return true;
	}
	return false;
}

static void describe_socket(pid_t tid, int fd, uint64_t inode, struct pp_tracee_file *file)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
	char protocol[32] = "";

	if (getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0)
		return;
	file->is_tcp = g_str_has_prefix(protocol, "TCP") || g_str_has_prefix(protocol, "MPTCP");
	file->is_stream = file->is_tcp || g_str_equal(protocol, "UNIX-STREAM") ||
			  (g_str_equal(protocol, "UNIX") && is_listed_as_stream(tid, inode));
}

bool pp_procfs_file(pid_t tid, int fd, struct pp_tracee_file *file_ret)
{
	enum { ENDLESS_MINORS = 1 << 5 | 1 << 7 | 1 << 8 | 1 << 9 }; /* zero, full, (u)random */
	g_autofree char *link = g_strdup_printf("fd/%d", fd);
	g_autofree char *info_name = g_strdup_printf("fdinfo/%d", fd);
	g_autofree char *info = pp_proc_read_of(tid, info_name, NULL);
	struct statx stat;

	if (!info || !pp_procfs_stat(tid, link, &stat))
		return false;
	*file_ret = (struct pp_tracee_file){
		.type = stat.stx_mode & S_IFMT,
		.is_blocking = !(pp_proc_field(info, "\nflags:", 8) & O_NONBLOCK),
		.is_endless = S_ISCHR(stat.stx_mode) && stat.stx_rdev_major == MEM_MAJOR &&
			      stat.stx_rdev_minor < 16 &&
			      (ENDLESS_MINORS >> stat.stx_rdev_minor & 1),
	};
	if (S_ISSOCK(stat.stx_mode))
		describe_socket(tid, fd, stat.stx_ino, file_ret);
	return true;
}

bool pp_procfs_read(pid_t tid, uint64_t avma, void *bytes, size_t size)
{
	return pp_remote_read(tid, avma, bytes, size) == size;
}

bool pp_procfs_write(pid_t tid, uint64_t avma, const void *bytes, size_t size)
{
	const struct iovec ours = { (void *)bytes, size }, theirs = { (void *)avma, size };

	return process_vm_writev(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}
