/* The reader of seccomp filters, held against the kernel; and the gate that uses it. */
#include <glib.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/pure/bpf.h"
#include "tests/unit/support/testing.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET, verdict)

enum { STEPS = 24, MARKER = 2048 };

static uint32_t any_word(GRand *random)
{
	return g_rand_boolean(random) ? g_rand_int(random)
				      : (uint32_t)g_rand_int_range(random, 0, 4);
}

/* Any instruction that the kernel accepts. At most `room` instructions may be jumped over. */
static struct sock_filter any_step(GRand *random, int room)
{
	static const uint16_t operations[] = { BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_OR,
					       BPF_AND, BPF_XOR, BPF_LSH, BPF_RSH };
	static const uint16_t tests[] = { BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET };
	static const uint16_t plain[] = { BPF_LD | BPF_IMM,  BPF_LDX | BPF_IMM,	 BPF_LD | BPF_LEN,
					  BPF_LDX | BPF_LEN, BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA,
					  BPF_ALU | BPF_NEG };
	static const uint16_t memory[] = { BPF_ST, BPF_STX, BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM };
	uint16_t operand = g_rand_boolean(random) ? BPF_X : BPF_K;
	uint32_t pick = g_rand_int(random), word = any_word(random);
	uint8_t one_way = g_rand_int_range(random, 0, MIN(room, 3) + 1),
		other_way = g_rand_int_range(random, 0, MIN(room, 3) + 1);
	uint16_t operation = operations[pick % G_N_ELEMENTS(operations)];

	switch (g_rand_int_range(random, 0, 8)) {
	case 0:
		return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
						    offsetof(struct seccomp_data, args) +
							    pick % 12 * 4);
	case 1:
		return (struct sock_filter)BPF_STMT(plain[pick % G_N_ELEMENTS(plain)], word);
	case 2:
		return (struct sock_filter)BPF_STMT(memory[pick % G_N_ELEMENTS(memory)], word % 2);
	case 3:
		return (struct sock_filter)BPF_JUMP(BPF_JMP | tests[pick % G_N_ELEMENTS(tests)] |
							    operand,
						    word, one_way, other_way);
	case 4:
		return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, one_way);
	default:
		word = operation == BPF_LSH || operation == BPF_RSH ? word % 32 : word;
		return (struct sock_filter)BPF_STMT(BPF_ALU | operation | operand,
						    operation == BPF_DIV ? word ?: 1 : word);
	}
}

/* For getppid it calculates at random, and returns some bits of the result as the errno. */
static GArray *any_filter(GRand *random)
{
	const struct sock_filter head[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0),
		RETURN(SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_ST, 0),
		LOAD(arch),
		BPF_STMT(BPF_ST, 1),
		BPF_STMT(BPF_LDX | BPF_IMM, g_rand_int_range(random, 0, 2)),
	};
	const struct sock_filter tail[] = {
		BPF_STMT(BPF_ALU | BPF_RSH, g_rand_int_range(random, 0, 3) * 10),
		BPF_STMT(BPF_ALU | BPF_AND, MARKER - 1),
		BPF_STMT(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO | MARKER),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	GArray *code = g_array_new(false, false, sizeof(struct sock_filter));

	g_array_append_vals(code, head, G_N_ELEMENTS(head));
	for (int room = STEPS - 1; room >= 0; room--) {
		struct sock_filter step = any_step(random, room);

		g_array_append_val(code, step);
	}
	return g_array_append_vals(code, tail, G_N_ELEMENTS(tail));
}

static void set_in_kernel(const struct sock_fprog *filter)
{
	ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter), 0);
}

START_TEST(any_filter_gives_the_kernels_verdict)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	int kills = 0;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	for (int round = 0; round < 150; round++) {
		g_autoptr(GArray) code = any_filter(random);
		const struct sock_fprog filter = { code->len, (void *)code->data };
		long a[6];
		int status;

		for (size_t i = 0; i < G_N_ELEMENTS(a); i++)
			a[i] = (uint64_t)any_word(random) << 32 | any_word(random);
		uint32_t verdict = pp_bpf_run(&filter, SYS_getppid, a);
		pid_t child = fork();

		if (child == 0) {
			set_in_kernel(&filter);
			syscall(SYS_getppid, a[0], a[1], a[2], a[3], a[4], a[5]);
			_exit((SECCOMP_RET_ERRNO | errno) != verdict);
		}
		ck_assert_int_eq(waitpid(child, &status, 0), child);
		if (pp_bpf_is_harmless(verdict))
			ck_assert_msg(status == 0, "round %d: status %d", round, status);
		else
			ck_assert_msg(WTERMSIG(status) == SIGSYS, "round %d: status %d", round,
				      status);
		kills += status != 0;
	}
	ck_assert(kills > 0 && kills < 75); // by division by zero
}
END_TEST

START_TEST(a_filter_that_runs_off_its_end_kills)
{
	struct sock_filter code[] = { BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX),
				      RETURN(SECCOMP_RET_ALLOW) };

	ck_assert_uint_eq(pp_bpf_run(&(struct sock_fprog){ 2, code }, 0, (long[6]){ 0 }),
			  SECCOMP_RET_KILL_PROCESS);
}
END_TEST

/* With this verdict for getpid. The result lasts. */
static const struct sock_fprog *filter_with(uint32_t verdict)
{
	static struct sock_filter code[] = { LOAD(nr),
					     BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getpid, 1, 0),
					     RETURN(SECCOMP_RET_ALLOW), RETURN(0) };
	static const struct sock_fprog filter = { G_N_ELEMENTS(code), code };

	code[3].k = verdict;
	return &filter;
}

static const struct {
	uint32_t verdict;
	bool is_made, kills_threads;
} verdicts[] = {
	{ SECCOMP_RET_ALLOW, true, false },	     { SECCOMP_RET_LOG, true, false },
	{ SECCOMP_RET_ERRNO | ENOSYS, true, false }, { SECCOMP_RET_TRAP, false, false },
	{ SECCOMP_RET_TRACE, false, false },	     { SECCOMP_RET_USER_NOTIF, false, false },
	{ SECCOMP_RET_KILL_PROCESS, false, false },  { SECCOMP_RET_KILL_THREAD, false, true },
};

START_TEST(the_gate_leaves_out_what_a_filter_would_punish)
{
	int number = pp_seccomp_add(filter_with(verdicts[_i].verdict), false);

	ck_assert_int_eq(pp_sys(getpid), verdicts[_i].is_made ? getpid() : -EPERM);
	ck_assert_int_eq(pp_sys(gettid), gettid());
	ck_assert_int_eq(pp_seccomp_kills_threads, verdicts[_i].kills_threads);
	pp_seccomp_cancel(number);
	ck_assert_int_eq(pp_sys(getpid), getpid());
}
END_TEST

START_TEST(the_gate_refuses_a_seventeenth_filter)
{
	for (int i = 0; i < 16; i++)
		ck_assert_int_eq(pp_seccomp_add(filter_with(SECCOMP_RET_TRAP), true), i);
	ck_assert_int_eq(pp_seccomp_add(filter_with(SECCOMP_RET_TRAP), true), -1);
	ck_assert_int_eq(pp_sys(getpid), -EPERM);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, any_filter_gives_the_kernels_verdict, 0, 3);
	tcase_add_test(tests, a_filter_that_runs_off_its_end_kills);
	tcase_add_loop_test(tests, the_gate_leaves_out_what_a_filter_would_punish, 0,
			    G_N_ELEMENTS(verdicts));
	tcase_add_test(tests, the_gate_refuses_a_seventeenth_filter);
}
