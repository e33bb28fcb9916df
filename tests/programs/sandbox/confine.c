/*
 * confine HOW WHAT...: gives up rights, works, prints "confined" and waits for the end of its input.
 *
 * HOW is libc, handle (through dlopen of libc), or unseen (by the system call instruction).
 */
#include "../../hosts/host.h"
#include "../../hosts/filter.h"
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/stat.h>

static const char *how;
static char **steps;
static pthread_t first_thread;

static long call(long number, long a, long b, long c)
{
	if (!strcmp(how, "unseen"))
		return unseen_call(number, a, b, c, 0);
	long (*function)(long, ...) =
		!strcmp(how, "handle") ? dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall") : syscall;
	return function(number, a, b, c, 0L, 0L);
}

static long set_filter(int forbidden, unsigned flags)
{
	struct sock_filter code[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
				      BPF_JUMP(BPF_JMP | BPF_JEQ, forbidden, 0, 1),
				      BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
				      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
	return call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
		    (long)&(struct sock_fprog){ 4, code });
}

static void enter_landlock_domain(void)
{
	struct landlock_ruleset_attr rules = { LANDLOCK_ACCESS_FS_MAKE_REG };
	long fd = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules.handled_access_fs), 0);
	REQUIRE(fd >= 0 && call(SYS_landlock_restrict_self, fd, 0, 0) == 0);
}

static int turn[2];

/* On a thread that is outside the filter. */
static void *unshare_in_turn(void *none)
{
	REQUIRE(read(turn[0], &(char){ 0 }, 1) == 0 && unshare(CLONE_NEWUSER) == -1);
	return none;
}

static void give_up(const char *what)
{
	if (!strcmp(what, "user")) {
		REQUIRE(call(SYS_setgroups, 2, (long)(gid_t[]){ 7, 54321 }, 0) == 0);
		REQUIRE(call(SYS_setgid, 54321, 0, 0) == 0 && call(SYS_setuid, 54321, 0, 0) == 0);
		REQUIRE(prctl(PR_SET_DUMPABLE, 1) == 0);
	} else if (!strcmp(what, "capabilities")) {
		struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
		struct __user_cap_data_struct sets[2] = { { 1 << CAP_KILL,
							    1 << CAP_KILL | 1 << CAP_SETUID, 0 } };
		REQUIRE(call(SYS_capset, (long)&header, (long)sets, 0) == 0);
	} else if (!strcmp(what, "root")) {
		REQUIRE(mkdir("jail", 0755) == 0 && call(SYS_chroot, (long)"jail", 0, 0) == 0 &&
			chdir("/") == 0);
	} else if (!strcmp(what, "namespaces")) {
		REQUIRE(call(SYS_unshare, CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWIPC, 0, 0) == 0);
	} else if (!strcmp(what, "new-privileges")) {
		REQUIRE(call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0) == 0);
	} else if (!strcmp(what, "filter") || !strcmp(what, "filter-for-all")) {
		REQUIRE(set_filter(SYS_sync, what[6] ? SECCOMP_FILTER_FLAG_TSYNC : 0) == 0);
	} else if (!strcmp(what, "unshare-elsewhere")) {
		pthread_t thread;
		REQUIRE(pipe(turn) == 0 &&
			pthread_create(&thread, NULL, unshare_in_turn, NULL) == 0);
		REQUIRE(set_filter(SYS_sync, 0) == 0 && close(turn[1]) == 0 &&
			pthread_join(thread, NULL) == 0);
	} else if (!strcmp(what, "refused-filter")) {
		REQUIRE(set_filter(SYS_rt_sigreturn, 1 << 30) == -1 && errno == EINVAL);
	} else {
		REQUIRE(!strcmp(what, "landlock"));
		enter_landlock_domain();
	}
}

FRAME void confined(void)
{
	BURN(300);
}

static void *run(void *none)
{
	REQUIRE(pthread_equal(first_thread, pthread_self()) ||
		pthread_join(first_thread, NULL) == 0);
	for (; *steps; steps++)
		give_up(*steps);
	confined();
	REQUIRE(prctl(PR_GET_DUMPABLE) == 1 && puts("confined") >= 0 && fflush(stdout) == 0);
	getchar();
	exit(0);
	return none;
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	first_thread = pthread_self();
	how = argv[1];
	steps = argv + 2;
	if (strcmp(*steps, "second-thread") != 0)
		run(NULL);
	steps++;
	start(run);
	pthread_exit(NULL);
}
