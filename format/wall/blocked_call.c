#include "format/wall/blocked_call.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "format/text.h"

struct pp_blocked_call pp_blocked_call_parse(const char *line)
{
	const char *after_none = pp_after(line, "-1"), *at = after_none ?: line;
	struct pp_blocked_call call = { .is_in_call = !after_none };

	if (call.is_in_call) {
		call.number = pp_take_number(&at, 10);
		for (size_t i = 0; i < PP_SYSCALL_ARGUMENTS; i++)
			call.arguments[i] = pp_take_number(&at, 16);
	}
	call.sp = pp_take_number(&at, 16);
	call.pc = pp_take_number(&at, 16);
	return call;
}

/* futex(address, operation, value, timeout) */
static bool is_untimed_wait(const struct pp_blocked_call *call)
{
	uint64_t operation =
		call->arguments[1] & 0x7f /* less FUTEX_PRIVATE_FLAG and FUTEX_CLOCK_REALTIME */;

	return call->number == SYS_futex &&
	       (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	       call->arguments[3] == 0;
}

struct pp_stream_sample pp_blocked_call_sample(const struct pp_blocked_call *call)
{
	struct pp_stream_sample sample = { .activity = PP_BLOCKED, .stop = PP_STOP_UNSEEN };

	if (call->is_in_call) {
		sample.syscall = call->number;
		sample.flags = PP_SAMPLE_HAS_SYSCALL |
			       (is_untimed_wait(call) ? PP_SAMPLE_UNTIMED_WAIT : 0);
	}
	return sample;
}
