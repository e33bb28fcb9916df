#include "preload/signal_safe/pure/bpf.h"

#include <linux/seccomp.h>
#include <string.h>

#include "preload/signal_safe/arch/arch.h"

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
	switch (operation) {
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_DIV:
		return a / b;
	case BPF_OR:
		return a | b;
	case BPF_AND:
		return a & b;
	case BPF_XOR:
		return a ^ b;
	case BPF_LSH:
		return a << (b & 31);
	case BPF_RSH:
		return a >> (b & 31);
	default: /* BPF_NEG */
		return -a;
	}
}

static uint32_t jump_length(struct sock_filter step, uint32_t a, uint32_t b)
{
	unsigned test = BPF_OP(step.code);
	bool holds = test == BPF_JEQ   ? a == b
		     : test == BPF_JGT ? a > b
		     : test == BPF_JGE ? a >= b
				       : a & b;

	return test == BPF_JA ? step.k : holds ? step.jt : step.jf;
}

static uint32_t load(struct sock_filter step, const struct seccomp_data *data,
		     const uint32_t *memory)
{
	uint32_t word = step.k;

	if (BPF_MODE(step.code) == BPF_ABS && step.k <= sizeof(*data) - sizeof(word))
		memcpy(&word, (const char *)data + step.k, sizeof(word));
	else if (BPF_MODE(step.code) == BPF_MEM)
		word = memory[step.k % BPF_MEMWORDS];
	else if (BPF_MODE(step.code) == BPF_LEN)
		word = sizeof(*data);
	return word;
}

uint32_t pp_bpf_run(const struct sock_fprog *filter, long number, const long *arguments)
{
	struct seccomp_data data = { (int)number, PP_AUDIT_ARCH, (uintptr_t)pp_bpf_run, { 0 } };
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = { 0 };

	memcpy(data.args, arguments, sizeof(data.args));
	for (uint64_t at = 0; at < filter->len; at++) {
		struct sock_filter step = filter->filter[at];
		uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;

		switch (BPF_CLASS(step.code)) {
		case BPF_LD:
			a = load(step, &data, memory);
			break;
		case BPF_LDX:
			x = load(step, &data, memory);
			break;
		case BPF_ST:
		case BPF_STX:
			memory[step.k % BPF_MEMWORDS] = BPF_CLASS(step.code) == BPF_ST ? a : x;
			break;
		case BPF_ALU:
			/* The kernel ends the filter with a result of 0. */
			if (BPF_OP(step.code) == BPF_DIV && operand == 0)
				return SECCOMP_RET_KILL_THREAD;
			a = calculate(BPF_OP(step.code), a, operand);
			break;
		case BPF_JMP:
			at += jump_length(step, a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step.code) == BPF_A ? a : step.k;
		default: /* BPF_MISC copies one register to the other */
			a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

bool pp_bpf_is_harmless(uint32_t verdict)
{
	uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;

	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
	       action == SECCOMP_RET_ERRNO;
}

bool pp_bpf_may_kill_thread(const struct sock_fprog *filter)
{
	for (size_t i = 0; i < filter->len; i++) {
		struct sock_filter step = filter->filter[i];

		if (BPF_CLASS(step.code) == BPF_RET &&
		    (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_KILL_THREAD)
			return true;
		/* It may be a division by zero. */
		if (step.code == (BPF_ALU | BPF_DIV | BPF_X))
			return true;
	}
	return false;
}
