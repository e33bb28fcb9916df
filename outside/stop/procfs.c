#include "outside/stop/procfs.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "outside/proc/memory.h"
#include "outside/proc/task.h"

/* /proc/TID is not listed, but is there for each thread. */
static char *read_file(pid_t tid, const char *name, size_t *size_ret)
{
	int folder = pp_proc_open(tid);
	char *text = folder >= 0 ? pp_proc_read(folder, name, size_ret) : NULL;

	if (folder >= 0)
		close(folder);
	return text;
}

/* The number after `key`, or 0. */
static uint64_t field(const char *text, const char *key, unsigned base)
{
	const char *line = strstr(text, key);

	return line ? g_ascii_strtoull(line + strlen(key), NULL, base) : 0;
}

bool pp_procfs_status(pid_t tid, struct pp_tracee_status *status_ret)
{
	const uint64_t ignored_by_default =
		pp_tracee_signal_bit(SIGCHLD) | pp_tracee_signal_bit(SIGCONT) |
		pp_tracee_signal_bit(SIGURG) | pp_tracee_signal_bit(SIGWINCH);
	g_autofree char *text = read_file(tid, "status", NULL);
	const char *state = text ? strstr(text, "\nState:\t") : NULL;

	if (!state)
		return false;
	*status_ret = (struct pp_tracee_status){
		.state = state[strlen("\nState:\t")],
		.parent_pid = (pid_t)field(text, "\nPPid:", 10),
		.tracer_tid = (pid_t)field(text, "\nTracerPid:", 10),
		.has_seccomp = field(text, "\nSeccomp:", 10) != 0,
		.pending = (field(text, "\nSigPnd:", 16) | field(text, "\nShdPnd:", 16)) &
			   ~field(text, "\nSigBlk:", 16),
		.blocked = field(text, "\nSigBlk:", 16),
		.ignored = field(text, "\nSigIgn:", 16) |
			   (ignored_by_default & ~field(text, "\nSigCgt:", 16)),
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

uint64_t pp_procfs_auxv(pid_t tid, uint64_t type)
{
	size_t size = 0;
	g_autofree Elf64_auxv_t *entries = (void *)read_file(tid, "auxv", &size);

	for (size_t i = 0; i < size / sizeof(*entries); i++) {
		if (entries[i].a_type == type)
			return entries[i].a_un.a_val;
	}
	return 0;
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
	g_autofree char *table = read_file(tid, "net/unix", NULL);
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
	g_autofree char *info = read_file(tid, info_name, NULL);
	struct statx stat;

	if (!info || !pp_procfs_stat(tid, link, &stat))
		return false;
	*file_ret = (struct pp_tracee_file){
		.type = stat.stx_mode & S_IFMT,
		.is_blocking = !(field(info, "\nflags:", 8) & O_NONBLOCK),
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
