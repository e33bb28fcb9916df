/* Any bytes as the arguments of a futex call, and as the memory around its word. */
#include <sys/syscall.h>

#include "locks/wait.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint32_t find_thread(void *context __attribute__((unused)), uint32_t tid)
{
	return tid % 2 ? tid : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum { BASE = 1 << 24 };
	const struct pp_target target = { .stack = { data, BASE, size } };
	const struct pp_lock_process process = { &target, find_thread, NULL };
	struct pp_blocked_call call = { .is_in_call = true, .number = SYS_futex };
	uint64_t frames[PP_LOCK_WAIT_FRAMES];

	for (size_t i = 0; i < 4; i++)
		pp_view_word(&target.stack, BASE + 8 * i, &call.arguments[i]);
	call.arguments[0] = BASE + call.arguments[0] % (size + 1);

	struct pp_lock_wait wait = pp_lock_wait_begin(&process, &call);

	if (pp_lock_wait_follow(&process, &wait) ||
	    (pp_lock_wait_frames(&wait, frames) > 0 &&
	     pp_lock_frame_place(frames[0]).avma != wait.lock.avma))
		__builtin_trap();
	return 0;
}
