/*
 * The registers of a thread in a ptrace stop on arm64, and what they say about its system call.
 *
 * Before any stop but a syscall stop, the kernel's do_signal forgets the call's number. If the call
 * is to be restarted, it also moves pc back to the svc and puts the first argument back in x0. Else
 * that argument is left only in orig_x0, which no register set has.
 *
 * Only the general registers are ever written, so those of SVE and SME stay as the call left them.
 */
#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "outside/arch/arch.h"
#include "outside/proc/files.h"
#include "outside/proc/memory.h"

enum { NUMBER_REG = 8, FP_REG = 29, LINK_REG = 30, INSTRUCTION_SIZE = 4 };

#define SVC 0xd4000001U

/* False unless the set has just that size. */
static bool move_set(enum __ptrace_request request, pid_t tid, long set, void *bytes, size_t size)
{
	struct iovec room = { bytes, size };

	return ptrace(request, tid, set, &room) == 0 && room.iov_len == size;
}

static bool set_number(pid_t tid, int number)
{
	return move_set(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
}

static int kernels_number(pid_t tid)
{
	int number = -1;

	move_set(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
	return number;
}

/* The word that has it is aligned, and so within its page. */
static uint32_t instruction_at(pid_t tid, uint64_t avma)
{
	return (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, avma & ~(uint64_t)7, NULL) >> avma % 8 * 8;
}

/* From Linux 5.3 on, a seccomp stop has the arguments. The kernel knows one by its si_code. */
static bool ask_ptrace_for_argument(struct pp_tracee *tracee)
{
	struct __ptrace_syscall_info call = { 0 };
	siginfo_t own,
		seccomp = { .si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };

	if (ptrace(PTRACE_GETSIGINFO, tracee->tid, NULL, &own) != 0 ||
	    ptrace(PTRACE_SETSIGINFO, tracee->tid, NULL, &seccomp) != 0)
		return false;
	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(call), &call);
	ptrace(PTRACE_SETSIGINFO, tracee->tid, NULL, &own);
	tracee->first_argument = call.seccomp.args[0];
	return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* /proc has it while the call has a number. Recent kernels copy x0 over it as it gets one. */
static bool ask_proc_for_argument(struct pp_tracee *tracee)
{
	bool is_forgotten = tracee->call != PP_CALL_KNOWN;

	if (is_forgotten && !set_number(tracee->tid, (int)tracee->user.regs[NUMBER_REG]))
		return false;

	g_autofree char *line = pp_proc_read_of(tracee->tid, "syscall", NULL);
	const struct pp_blocked_call call = pp_blocked_call_parse(line ?: "-1");

	if (is_forgotten)
		set_number(tracee->tid, -1);
	tracee->first_argument = call.arguments[0];
	return call.is_in_call && call.sp == tracee->user.sp &&
	       !(is_forgotten && call.arguments[0] == tracee->user.regs[0]);
}

/* A call that has failed for another reason, or has moved nothing, is never made again. */
static bool may_be_made_again(const struct pp_tracee *tracee)
{
	int64_t result = (int64_t)tracee->user.regs[0];

	return result == -EINTR || result > 0;
}

static void find_call(struct pp_tracee *tracee)
{
	pid_t tid = tracee->tid;

	if (kernels_number(tid) >= 0)
		tracee->call = PP_CALL_KNOWN;
	else if (instruction_at(tid, tracee->user.pc - INSTRUCTION_SIZE) == SVC)
		tracee->call = PP_CALL_RETURNED;
	else if (instruction_at(tid, tracee->user.pc) == SVC)
		tracee->call = PP_CALL_REWOUND;
	if (tracee->call == PP_CALL_REWOUND)
		tracee->first_argument = tracee->user.regs[0];
	else if (tracee->call != PP_CALL_NONE && may_be_made_again(tracee) &&
		 !ask_ptrace_for_argument(tracee) && !ask_proc_for_argument(tracee))
		tracee->call = PP_CALL_NONE;
}

bool pp_tracee_load(struct pp_tracee *tracee, pid_t tid)
{
	struct iovec room = { &tracee->user, sizeof(tracee->user) };

	*tracee = (struct pp_tracee){ .tid = tid };
	if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &room) != 0)
		return false;
	tracee->is_native = room.iov_len == sizeof(tracee->user);
	if (tracee->is_native)
		find_call(tracee);
	return true;
}

/* At a syscall stop x7 shows the stop's direction, so what was loaded must never be stored. */
bool pp_tracee_store(const struct pp_tracee *tracee)
{
	struct user_regs_struct user;

	if (!move_set(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &user, sizeof(user)))
		return false;

	uint64_t x7 = user.regs[7];

	user = tracee->user;
	user.regs[7] = x7;
	/* Else the kernel could take x0 for a code that restarts the last call. */
	return (tracee->call == PP_CALL_KNOWN || set_number(tracee->tid, -1)) &&
	       move_set(PTRACE_SETREGSET, tracee->tid, NT_PRSTATUS, &user, sizeof(user));
}

bool pp_tracee_is_native(const struct pp_tracee *tracee)
{
	return tracee->is_native;
}

void pp_tracee_regs(const struct pp_tracee *tracee, struct pp_regs *regs_ret)
{
	pp_regs_from_wait(regs_ret, tracee->user.sp, tracee->user.pc);
	for (unsigned reg = 0; reg < G_N_ELEMENTS(tracee->user.regs); reg++)
		pp_regs_set(regs_ret, reg, tracee->user.regs[reg]);
}

uint64_t pp_tracee_thread_pointer(const struct pp_tracee *tracee)
{
	uint64_t pointer = 0;

	move_set(PTRACE_GETREGSET, tracee->tid, NT_ARM_TLS, &pointer, sizeof(pointer));
	return pointer;
}

int64_t pp_tracee_syscall_number(const struct pp_tracee *tracee)
{
	return tracee->call == PP_CALL_NONE ? -1 : MAX((int32_t)tracee->user.regs[NUMBER_REG], -1);
}

/* The code with which a rewound call was interrupted, as far as that matters. */
static int64_t restart_code(const struct pp_tracee_call *call)
{
	unsigned operation = call->arguments[1] & FUTEX_CMD_MASK;

	switch (call->number) {
	case SYS_clone:
	case SYS_clone3:
		return -ERESTARTNOINTR;
	case SYS_clock_nanosleep:
		return call->arguments[1] & TIMER_ABSTIME ? -ERESTARTNOHAND
							  : -ERESTART_RESTARTBLOCK;
	case SYS_futex:
		return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
				       call->arguments[3] != 0
			       ? -ERESTART_RESTARTBLOCK
			       : -ERESTARTSYS;
	case SYS_nanosleep:
		return -ERESTART_RESTARTBLOCK;
	default:
		return -ERESTARTSYS;
	}
}

bool pp_tracee_returning_call(const struct pp_tracee *tracee, struct pp_tracee_call *call_ret)
{
	const unsigned long long *x = tracee->user.regs;

	*call_ret = (struct pp_tracee_call){
		.number = pp_tracee_syscall_number(tracee),
		.arguments = { tracee->first_argument, x[1], x[2], x[3], x[4], x[5] },
		.result = (int64_t)x[0],
	};
	if (tracee->call == PP_CALL_REWOUND)
		call_ret->result = restart_code(call_ret);
	return call_ret->number >= 0;
}

/* A 32-bit program is stopped only at its exec. */
bool pp_tracee_compat_call_was_interrupted(const struct pp_tracee *tracee)
{
	(void)tracee;
	return false;
}

void pp_tracee_set_result(struct pp_tracee *tracee, int64_t result)
{
	tracee->user.regs[0] = (uint64_t)result;
}

enum pp_fault_sign pp_tracee_fault_sign(const struct pp_tracee *tracee)
{
	uint32_t instruction = instruction_at(tracee->tid, tracee->user.pc);
	bool is_load_or_store = (instruction & 0x0a000000) == 0x08000000;
	bool is_of_sve_memory = (instruction & 0x9e000000) == 0x84000000;
	bool is_dc_zva = (instruction & 0xffffffe0) == 0xd50b7420;

	return is_load_or_store || is_of_sve_memory || is_dc_zva ? PP_FAULT_POSSIBLE
								 : PP_FAULT_NONE;
}

bool pp_tracee_call_is_forgotten(const struct pp_tracee *tracee)
{
	return tracee->call == PP_CALL_RETURNED || tracee->call == PP_CALL_REWOUND;
}

/*
 * The kernel puts a frame record at the top. Below it lie records whose size depends on the CPU's
 * extensions, and below those x0 to x30, sp and pc.
 */
bool pp_tracee_has_signal_frame(const struct pp_tracee *tracee, uint64_t stack_end_avma)
{
	enum { LEAST_RECORDS_SIZE = 4096 };
	const struct user_regs_struct *user = &tracee->user;
	uint64_t record[2], record_avma = (stack_end_avma - sizeof(record)) & ~(uint64_t)15;
	size_t most_size = MAX(getauxval(AT_MINSIGSTKSZ), sizeof(ucontext_t));
	size_t regs_size = offsetof(struct user_regs_struct, pstate);
	size_t regs_distance = offsetof(mcontext_t, __reserved) - offsetof(mcontext_t, regs);
	struct user_regs_struct saved;

	if (pp_remote_read(tracee->tid, record_avma, record, sizeof(record)) != sizeof(record) ||
	    record[0] != user->regs[FP_REG] || record[1] != user->regs[LINK_REG])
		return false;
	for (size_t size = LEAST_RECORDS_SIZE; size <= most_size; size += PP_STACK_ALIGNMENT) {
		if (pp_remote_read(tracee->tid, record_avma - size - regs_distance, &saved,
				   regs_size) != regs_size)
			return false;
		if (memcmp(&saved, user, regs_size) == 0)
			return true;
	}
	return false;
}

void pp_tracee_rewind(struct pp_tracee *tracee)
{
	if (tracee->call == PP_CALL_RETURNED)
		tracee->user.pc -= INSTRUCTION_SIZE;
	tracee->user.regs[0] = tracee->first_argument;
	tracee->call = PP_CALL_REWOUND;
}

void pp_tracee_replace_restart(const struct pp_tracee *rewound)
{
	struct pp_tracee entered = *rewound;

	if (kernels_number(rewound->tid) != SYS_restart_syscall)
		return;
	entered.user.pc += INSTRUCTION_SIZE;
	entered.call = PP_CALL_KNOWN;
	pp_tracee_store(&entered);
	set_number(rewound->tid, (int)rewound->user.regs[NUMBER_REG]);
}
