#include "preload/signal_safe/base/seccomp_gate.h"

#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/pure/bpf.h"
#include "unwind/hot.h"

enum { MAX_FILTERS = 16, CALL_LIMIT = 512 };

static struct gate_filter {
	struct sock_filter *code;
	_Atomic uint16_t length; /* 0 while there is no such filter */
	_Atomic bool binds_sampler;
} filters[MAX_FILTERS];

static _Atomic uint32_t filter_count;
static _Atomic uint64_t forbidden[CALL_LIMIT / 64];

PP_HOT_DATA _Atomic bool pp_seccomp_is_gating;
_Atomic bool pp_seccomp_kills_threads;

int pp_seccomp_add(const struct sock_fprog *filter, bool binds_sampler)
{
	uint32_t number = filter_count++;

	if (number >= MAX_FILTERS)
		return -1;
	filters[number].code = filter->filter;
	filters[number].binds_sampler = binds_sampler;
	filters[number].length = filter->len;
	pp_seccomp_is_gating = true;
	if (pp_bpf_may_kill_thread(filter))
		pp_seccomp_kills_threads = true;
	return (int)number;
}

void pp_seccomp_cancel(int number)
{
	filters[number].length = 0;
}

void pp_seccomp_forbid(unsigned call)
{
	forbidden[call % CALL_LIMIT / 64] |= UINT64_C(1) << call % 64;
	pp_seccomp_is_gating = true;
}

uint32_t pp_seccomp_count_on_sampler(void)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < filter_count && i < MAX_FILTERS; i++)
		count += filters[i].length > 0 && filters[i].binds_sampler;
	return count;
}

void pp_seccomp_bind_sampler(void)
{
	for (uint32_t i = 0; i < filter_count && i < MAX_FILTERS; i++)
		filters[i].binds_sampler = true;
}

bool pp_seccomp_allows(long number, const long *arguments)
{
	if (forbidden[(unsigned)number % CALL_LIMIT / 64] >> (unsigned)number % 64 & 1)
		return false;
	for (uint32_t i = 0; i < filter_count && i < MAX_FILTERS; i++) {
		struct sock_fprog filter = { filters[i].length, NULL };

		/* After the length, which is what publishes the code. */
		filter.filter = filters[i].code;
		if (filter.len > 0 && (filters[i].binds_sampler || !pp_on_sampler()) &&
		    !pp_bpf_is_harmless(pp_bpf_run(&filter, number, arguments)))
			return false;
	}
	return true;
}
