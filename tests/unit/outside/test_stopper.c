/* What a stop reports, and what becomes of signals, job control, exits and execs that meet one. */
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "interpreters/base/pthread.h"
#include "tests/unit/support/built.h"
#include "tests/unit/support/stopped_child.h"
#include "tests/unit/support/testing.h"

enum { NOBODY = 65534, STATUS = 7, PAGE = 4096 };

/* Called once, between the next seize and its interrupt. */
static void (*in_window)(pid_t tid);

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
long ptrace(enum __ptrace_request request, ...)
{
	static long (*real)(enum __ptrace_request, ...);
	va_list arguments;

	va_start(arguments, request);

	pid_t tid = va_arg(arguments, pid_t);
	void *address = va_arg(arguments, void *);
	void *data = va_arg(arguments, void *);

	va_end(arguments);
	if (!real)
		real = dlsym(RTLD_NEXT, "ptrace");
	if (request == PTRACE_INTERRUPT && in_window) {
		in_window(tid);
		in_window = NULL;
	}
	return real(request, tid, address, data);
}

static pid_t own_tid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

/* The child says who it is, and waits for the test to go on. */
static void meet_test(void)
{
	pp_scene->tid = own_tid();
	WAIT_UNTIL(pp_scene->step > 0);
}

static pid_t meet_child(void)
{
	WAIT_UNTIL(pp_scene->tid != 0);
	return pp_scene->tid;
}

static void let_run_to_its_next_stop(pid_t tid)
{
	pp_scene->step = 1;
	WAIT_UNTIL(pp_scene_state(tid) == 't' || pp_scene_state(tid) == 0);
}

static void request_with(void (*window)(pid_t), pid_t pid, pid_t tid)
{
	in_window = window;
	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, pid, tid), 0);
}

static void start_thread(void *(*body)(void *))
{
	pthread_t thread;

	CHILD_REQUIRE(pthread_create(&thread, NULL, body, NULL) == 0);
}

static void spin(int fills)
{
	static char bytes[1 << 22];

	memset(bytes, 1, sizeof(bytes));
	pp_scene->tid = own_tid();
	for (;;) {
		void *at = bytes;
		size_t size = fills ? sizeof(bytes) : 0;

#if defined(__x86_64__)
		__asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(0) : "memory");
#else
		__asm__ volatile("1: strb wzr, [%0], #1; subs %1, %1, #1; b.gt 1b"
				 : "+r"(at), "+r"(size)
				 :
				 : "cc", "memory");
#endif
	}
}

START_TEST(user_code_is_reported_with_its_registers)
{
	pid_t child = pp_scene_fork(spin, 0);

	meet_child();
	do
		pp_scene_stop_often(child, 1);
	while (pp_scene->last.was_in_kernel);

	const struct pp_stopped *last = &pp_scene->last;

	ck_assert(last->pid == child && last->tid == child && !last->was_waiting);
	ck_assert_int_eq(last->syscall, -1);
	ck_assert_uint_lt(last->regs.value[PP_REG_PC] - (uint64_t)spin, PAGE);
	ck_assert(pp_is_same_pthread(pthread_self(), last->thread_pointer));
	kill(child, SIGKILL);
	ck_assert_int_eq(pp_scene_reap(child), SIGKILL);
}
END_TEST

/* One stop in 32 finds it near the edge of a page. */
START_TEST(a_string_instruction_is_not_taken_for_a_fault)
{
	pid_t child = pp_scene_fork(spin, 1);

	meet_child();
	while (pp_scene->stop_count - pp_scene->kernel_count < 50)
		pp_scene_stop_often(child, 1);
	kill(child, SIGKILL);
	ck_assert_int_eq(pp_scene_reap(child), SIGKILL);
}
END_TEST

static void fault(int unused)
{
	volatile char *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)unused;
	prctl(PR_SET_DUMPABLE, 1);
	signal(SIGSEGV, _exit);
	meet_test();
	*page = 1;
}

START_TEST(a_page_fault_is_in_the_kernel)
{
	pid_t child = pp_scene_fork(fault, 0);

	request_with(let_run_to_its_next_stop, child, meet_child());
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(SIGSEGV, 0));
	ck_assert(pp_scene->last.was_in_kernel || pp_scene->last.may_have_faulted);
	ck_assert_int_eq(pp_scene->last.syscall, -1);
}
END_TEST

static void count_signal(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	CHILD_REQUIRE(info->si_code == SI_QUEUE && info->si_pid == getppid());
	CHILD_REQUIRE(info->si_value.sival_int == pp_scene->count++);
}

static void take_signals(int unused)
{
	(void)unused;
	sigaction(SIGRTMIN,
		  &(struct sigaction){ .sa_sigaction = count_signal, .sa_flags = SA_SIGINFO },
		  NULL);
	meet_test();
}

static void queue_signal(pid_t tid)
{
	sigqueue(tid, SIGRTMIN, (union sigval){ .sival_int = pp_scene->count });
	WAIT_UNTIL(pp_scene_state(tid) == 't');
}

START_TEST(a_signal_that_comes_first_is_passed_on_unchanged)
{
	pid_t child = pp_scene_fork(take_signals, 0);

	request_with(queue_signal, child, meet_child());
	pp_scene_await_release(child);
	WAIT_UNTIL(pp_scene->count == 1);
	pp_scene->step = 1;
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

static int decoy;

/* The signal that it raises stops the thread just as it is back. It leaves a descriptor behind. */
static long return_into_stop(void)
{
	raise(SIGWINCH);
	meet_test();
	return decoy;
}

enum { USES_OTHER_STACK = 1, WRITES = 2 };

static void be_interrupted(int kind)
{
	static char stack[1 << 18], bytes[1 << 21];
	struct sigaction action = { .sa_handler = (void *)return_into_stop,
				    .sa_flags = kind & USES_OTHER_STACK ? SA_ONSTACK : 0 };
	struct epoll_event event;
	int ends[2], others[2];

	CHILD_REQUIRE(pipe(ends) == 0 && pipe(others) == 0);
	decoy = kind & WRITES ? others[1] : epoll_create1(0);
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaddset(&action.sa_mask, SIGWINCH);
	sigaction(SIGUSR1, &action, NULL);
	if (kind & WRITES)
		CHILD_REQUIRE(write(ends[1], bytes, sizeof(bytes)) == fcntl(ends[1], F_GETPIPE_SZ));
	else
		CHILD_REQUIRE(epoll_pwait(epoll_create1(0), &event, 1, -1, NULL) == -1 &&
			      errno == EINTR);
}

START_TEST(a_call_that_a_handler_has_ended_is_not_made_again)
{
	pid_t child = pp_scene_fork(be_interrupted, _i);

	pp_scene_await_call(child, _i & WRITES ? SYS_write : SYS_epoll_pwait);
	kill(child, SIGUSR1);
	request_with(let_run_to_its_next_stop, child, meet_child());
	ck_assert_int_eq(pp_scene_reap(child), 0);
}
END_TEST

static void die(const struct pp_stopped *stopped, void *context)
{
	(void)stopped;
	(void)context;
	raise(SIGKILL);
}

static void signal_and_die(int child)
{
	struct pp_stopper *stopper = pp_stopper_new(die, NULL);

	in_window = let_run_to_its_next_stop;
	pp_stopper_request(stopper, child, child);
	pp_stopper_poll(stopper);
}

static void raise_signal(int unused)
{
	(void)unused;
	signal(SIGUSR1, _exit);
	meet_test();
	raise(SIGUSR1);
}

START_TEST(a_signal_outlives_a_tracer_that_is_killed)
{
	pid_t child = pp_scene_fork(raise_signal, 0);

	ck_assert_int_eq(pp_scene_reap(pp_scene_fork(signal_and_die, meet_child())), SIGKILL);
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(SIGUSR1, 0));
}
END_TEST

static void exit_when_told(int unused)
{
	(void)unused;
	meet_test();
	_exit(STATUS);
}

static void send_sigstop(pid_t tid)
{
	kill(tid, SIGSTOP);
	WAIT_UNTIL(pp_scene_state(tid) == 't');
}

START_TEST(a_stopped_child_stays_stopped_and_is_still_reported)
{
	pid_t child = pp_scene_fork(exit_when_told, 0);
	int status;

	request_with(send_sigstop, child, meet_child());
	pp_scene_await_release(child);
	WAIT_UNTIL(pp_scene_state(child) == 'T');
	pp_scene_stop(child, child);
	WAIT_UNTIL(pp_scene_state(child) == 'T');
	ck_assert_int_eq(waitpid(child, &status, WUNTRACED | WNOHANG), child);
	ck_assert_int_eq(status, W_STOPCODE(SIGSTOP));
	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, child, child), 0);
	kill(child, SIGCONT);
	pp_scene->step = 1;
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(STATUS, 0));
}
END_TEST

static void end_as_tracee(pid_t tid)
{
	let_run_to_its_next_stop(tid);
	ptrace(PTRACE_CONT, tid, NULL, NULL);
	WAIT_UNTIL(pp_scene_state(tid) == 'Z');
}

static void have_child(int unused)
{
	int status;

	(void)unused;
	CHILD_REQUIRE(waitpid(pp_scene_fork(exit_when_told, 0), &status, 0) > 0);
	_exit(WEXITSTATUS(status));
}

START_TEST(an_end_reaches_the_real_parent)
{
	pid_t child = pp_scene_fork(_i % 2 ? have_child : exit_when_told, 0), tid = meet_child();

	request_with(_i / 2 ? end_as_tracee : let_run_to_its_next_stop, tid, tid);
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(STATUS, 0));
	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, tid, tid), ESRCH);
}
END_TEST

static void *exit_at_step_two(void *none)
{
	WAIT_UNTIL(pp_scene->step == 2);
	_exit(STATUS);
	return none;
}

static void leave_first(int unused)
{
	(void)unused;
	start_thread(exit_at_step_two);
	meet_test();
	syscall(SYS_exit, 0);
}

START_TEST(a_main_thread_that_leaves_first_is_let_go)
{
	pid_t child = pp_scene_fork(leave_first, 0);

	request_with(let_run_to_its_next_stop, child, meet_child());
	pp_scene_await_release(child);
	WAIT_UNTIL(pp_scene_state(child) == 'Z');
	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, child, child), ESRCH);
	pp_scene->step = 2;
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(STATUS, 0));
}
END_TEST

static void take_kernel_for_old(void)
{
	int before = personality(UNAME26);

	pp_scene_renew_stopper();
	personality(before);
}

static void let_end(pid_t tid)
{
	pp_scene->step = 1;
	WAIT_UNTIL(pp_scene_state(tid) == 'Z');
}

START_TEST(on_an_old_kernel_it_is_kept_until_its_process_ends)
{
	take_kernel_for_old();

	pid_t child = pp_scene_fork(leave_first, 0);

	request_with(let_end, child, meet_child());
	pp_stopper_poll(pp_scene->stopper);
	pp_scene->step = 2;
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(STATUS, 0));
}
END_TEST

static void *exec_when_told(void *none)
{
	meet_test();
	execl("/bin/sh", "sh", "-c", "exit 7", NULL);
	return none;
}

static void exec_in_thread(int unused)
{
	(void)unused;
	start_thread(exec_when_told);
	for (;;)
		pause();
}

START_TEST(a_thread_that_execs_is_followed_to_its_new_id)
{
	pid_t child = pp_scene_fork(exec_in_thread, 0);

	request_with(let_run_to_its_next_stop, child, meet_child());
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(STATUS, 0));
}
END_TEST

/* The exec waits for the main thread, which waits for us, and a seize waits for the exec. */
START_TEST(an_exec_that_waits_for_us_is_no_deadlock)
{
	pid_t child = pp_scene_fork(exec_in_thread, 0), tid = meet_child();
	sigset_t all, before;

	/* The recorder blocks all signals, and sets its mask anew between two stops. */
	sigfillset(&all);
	request_with(let_run_to_its_next_stop, child, child);
	for (int i = 0; i < 2; i++) {
		sigprocmask(SIG_SETMASK, &all, i == 0 ? &before : NULL);
		ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, child, tid), EAGAIN);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(STATUS, 0));
}
END_TEST

static void *say_who_and_sleep(void *none)
{
	pp_scene->tid = own_tid();
	while (pp_scene->step < 2)
		pause();
	return none;
}

static void exec_beside_thread(int unused)
{
	(void)unused;
	start_thread(say_who_and_sleep);
	WAIT_UNTIL(pp_scene->step > 0);
	execl("/bin/sh", "sh", "-c", "exit 7", NULL);
}

/* On such a kernel the stopper's thread may be stuck until the exec is over. */
START_TEST(on_an_old_kernel_an_exec_needs_no_poll)
{
	take_kernel_for_old();

	pid_t child = pp_scene_fork(_i ? exec_beside_thread : exec_in_thread, 0);
	pid_t thread = meet_child(), held = _i ? thread : child;

	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, child, held), 0);
	WAIT_UNTIL(pp_scene_state(held) == 't');
	pp_scene->step = 1;
	WAIT_UNTIL(pp_scene_state(child) == 'Z' && pp_scene_state(thread) == 0);
	ck_assert_int_eq(pp_scene_reap(child), W_EXITCODE(STATUS, 0));
}
END_TEST

static int keep_parent_waiting(void *unused)
{
	(void)unused;
	meet_test();
	_exit(0);
}

static void wait_as_for_vfork(int unused)
{
	static char stack[1 << 18] __attribute__((aligned(16)));

	(void)unused;
	clone(keep_parent_waiting, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL);
}

START_TEST(a_thread_that_cannot_stop_keeps_nobody_waiting)
{
	pid_t child = pp_scene_fork(wait_as_for_vfork, 0);

	meet_child();
	WAIT_UNTIL(pp_scene_state(child) == 'D');
	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, child, child), 0);
	pp_stopper_poll(pp_scene->stopper);
	ck_assert_int_eq(pp_stopper_request(pp_scene->stopper, child, child), EBUSY);
	if (_i == 1) {
		pp_scene_renew_stopper();
		pp_scene->step = 1;
		return;
	}
	pp_scene->step = 1;
	ck_assert_int_eq(pp_scene_reap(child), 0);
	ck_assert_int_eq(pp_scene->stop_count, 1);
}
END_TEST

static void exec_setuid(int by_descriptor)
{
	char *arguments[] = { "name", "argument", NULL }, *environment[] = { "A=b", NULL };

	meet_test();
	if (by_descriptor)
		fexecve(open("program", O_RDONLY | O_CLOEXEC), arguments, environment);
	else
		execve("./program", arguments, environment);
	_exit(1);
}

static void trace_setuid_exec(int by_descriptor)
{
	CHILD_REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
	prctl(PR_SET_DUMPABLE, 1);

	pid_t child = pp_scene_fork(exec_setuid, by_descriptor);
	int status;

	in_window = let_run_to_its_next_stop;
	CHILD_REQUIRE(pp_stopper_request(pp_scene->stopper, child, meet_child()) == 0);
	pp_scene_await_release(child);
	CHILD_REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

START_TEST(a_setuid_program_gets_its_rights)
{
	struct statvfs folder;

	pp_built_enter();
	pp_built_run("echo '#include <string.h>\n#include <unistd.h>\n"
		     "int main(int n, char **a, char **e) { return geteuid() != 65533 || n != 2 ||"
		     " strcmp(a[0], \"name\") || strcmp(a[1], \"argument\") ||"
		     " strcmp(e[0], \"A=b\") || e[1]; }' | cc -x c -o program - &&"
		     " chown 65533 program && chmod 4755 program && chmod 755 .");
	if (statvfs(".", &folder) == 0 && !(folder.f_flag & ST_NOSUID))
		ck_assert_int_eq(pp_scene_reap(pp_scene_fork(trace_setuid_exec, _i)), 0);
	pp_built_leave();
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_scene_set_up, pp_scene_tear_down);
	tcase_add_test(tests, user_code_is_reported_with_its_registers);
	tcase_add_test(tests, a_string_instruction_is_not_taken_for_a_fault);
	tcase_add_test(tests, a_page_fault_is_in_the_kernel);
	tcase_add_test(tests, a_signal_that_comes_first_is_passed_on_unchanged);
	tcase_add_loop_test(tests, a_call_that_a_handler_has_ended_is_not_made_again, 0, 4);
	tcase_add_test(tests, a_signal_outlives_a_tracer_that_is_killed);
	tcase_add_test(tests, a_stopped_child_stays_stopped_and_is_still_reported);
	tcase_add_loop_test(tests, an_end_reaches_the_real_parent, 0, 4);
	tcase_add_test(tests, a_main_thread_that_leaves_first_is_let_go);
	tcase_add_test(tests, on_an_old_kernel_it_is_kept_until_its_process_ends);
	tcase_add_loop_test(tests, on_an_old_kernel_an_exec_needs_no_poll, 0, 2);
	tcase_add_test(tests, a_thread_that_execs_is_followed_to_its_new_id);
	tcase_add_test(tests, an_exec_that_waits_for_us_is_no_deadlock);
	tcase_add_loop_test(tests, a_thread_that_cannot_stop_keeps_nobody_waiting, 0, 2);
	if (geteuid() == 0 && !prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L))
		tcase_add_loop_test(tests, a_setuid_program_gets_its_rights, 0, 2);
}
