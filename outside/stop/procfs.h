/* What the stopper asks the kernel about a thread, on its rare paths. */
#ifndef PP_OUTSIDE_STOP_PROCFS_H
#define PP_OUTSIDE_STOP_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

struct pp_tracee_status {
	char state; /* R, S, D, Z and so on */
	pid_t parent_pid, tracer_tid;
	bool has_seccomp;
	uint64_t pending; /* the signals that it is about to take */
	uint64_t blocked, caught;
	uint64_t ignored; /* on request or by default */
};

static inline uint64_t pp_tracee_signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

/* False if the thread is gone. */
bool pp_procfs_status(pid_t tid, struct pp_tracee_status *status_ret);

/* Its CPU time as of its last switch or tick. False if the kernel does not say. */
bool pp_procfs_cpu_ns(pid_t tid, uint64_t *cpu_ns_ret);

/* Of what `name` in its folder leads to. It asks no file server, which might be stopped by us. */
bool pp_procfs_stat(pid_t tid, const char *name, struct statx *stat_ret);

/* One of its open files. */
struct pp_tracee_file {
	mode_t type;		/* S_IFIFO and so on */
	bool is_blocking;	/* it lacks O_NONBLOCK */
	bool is_endless;	/* /dev/zero, /dev/urandom and their kin */
	bool is_tcp, is_stream; /* of a socket */
};

bool pp_procfs_file(pid_t tid, int fd, struct pp_tracee_file *file_ret);

/* Its memory, within the protection of the pages. */
bool pp_procfs_read(pid_t tid, uint64_t avma, void *bytes, size_t size);
bool pp_procfs_write(pid_t tid, uint64_t avma, const void *bytes, size_t size);

#endif
