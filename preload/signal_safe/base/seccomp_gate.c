#include "preload/signal_safe/base/seccomp_gate.h"

#include <linux/seccomp.h>
#include <string.h>

#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/arch/x86_64/context.h"

enum { MAX_FILTERS = 32 };

static struct kept_filter {
	struct sock_filter *code;
	_Atomic uint16_t length; /* 0 while there is no such filter */
	_Atomic bool binds_sampler;
} filters[MAX_FILTERS];

_Atomic uint32_t pp_seccomp_count;
_Atomic bool pp_seccomp_forbids_start, pp_seccomp_kills_threads;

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
		return b ? a / b : 0;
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
	default:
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

uint32_t pp_seccomp_run(const struct sock_fprog *filter, long number, const long *arguments)
{
	struct seccomp_data data = { (int)number, PP_AUDIT_ARCH, (uintptr_t)pp_seccomp_run, { 0 } };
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
			a = calculate(BPF_OP(step.code), a, operand);
			break;
		case BPF_JMP:
			at += jump_length(step, a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step.code) == BPF_A ? a : step.k;
		default:
			a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

bool pp_seccomp_is_harmless(uint32_t verdict)
{
	uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;

	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
	       action == SECCOMP_RET_ERRNO;
}

int pp_seccomp_add(const struct sock_fprog *filter, bool binds_sampler)
{
	size_t size = filter->len * sizeof(*filter->filter);
	struct sock_filter *code = pp_seccomp_count < MAX_FILTERS / 2 ? pp_map(size) : NULL;
	uint32_t number = code ? pp_seccomp_count++ : MAX_FILTERS;

	if (number >= MAX_FILTERS)
		return -1;
	filters[number].code = memcpy(code, filter->filter, size);
	filters[number].binds_sampler = binds_sampler;
	filters[number].length = filter->len;
	for (size_t i = 0; i < filter->len; i++) {
		if (BPF_CLASS(code[i].code) == BPF_RET &&
		    (code[i].k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_KILL_THREAD)
			pp_seccomp_kills_threads = true;
	}
	return (int)number;
}

void pp_seccomp_cancel(int number)
{
	filters[number].length = 0;
}

void pp_seccomp_bind_sampler(void)
{
	for (uint32_t i = 0; i < pp_seccomp_count && i < MAX_FILTERS; i++)
		filters[i].binds_sampler = true;
}

/* A filter that one thread has set is taken to bind all of the host's. */
bool pp_seccomp_allows(long number, const long *arguments)
{
	for (uint32_t i = 0; i < pp_seccomp_count && i < MAX_FILTERS; i++) {
		struct sock_fprog filter = { filters[i].length, NULL };

		filter.filter = filters[i].code;
		if (filter.len > 0 && (filters[i].binds_sampler || !pp_on_sampler()) &&
		    !pp_seccomp_is_harmless(pp_seccomp_run(&filter, number, arguments)))
			return false;
	}
	return true;
}
