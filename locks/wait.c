#include "locks/wait.h"

#include "locks/owner.h"
#include "locks/recognize.h"

static void read_holder(const struct pp_lock_process *process, struct pp_memory *memory,
			struct pp_lock_wait *wait)
{
	uint32_t owner = pp_lock_owner(memory, wait->lock);
	struct pp_lock_holder *holder = &wait->holder;

	if (owner == 0 || owner == PP_OWNER_READERS) {
		holder->state = owner == 0 ? PP_HOLDER_UNKNOWN : PP_HOLDER_READERS;
		holder->tid = 0;
		return;
	}
	uint32_t tid = process->find_thread(process->context, owner);

	holder->state = tid != 0 ? PP_HOLDER_THREAD : PP_HOLDER_ABSENT;
	holder->tid = tid != 0 ? tid : owner;
}

struct pp_lock_wait pp_lock_wait_begin(const struct pp_lock_process *process,
				       const struct pp_blocked_call *call)
{
	struct pp_memory memory = { .target = process->target };
	struct pp_lock_wait wait;

	if (!pp_lock_recognize(&memory, call, &wait.lock, &wait.holder))
		return (struct pp_lock_wait){ 0 };
	read_holder(process, &memory, &wait);
	return wait;
}

bool pp_lock_wait_follow(const struct pp_lock_process *process, struct pp_lock_wait *wait)
{
	const struct pp_lock_holder before = wait->holder;

	read_holder(process, &(struct pp_memory){ .target = process->target }, wait);
	return wait->holder.state != before.state || wait->holder.tid != before.tid;
}

unsigned pp_lock_wait_frames(const struct pp_lock_wait *wait, uint64_t *frames_ret)
{
	if (wait->lock.avma == 0)
		return 0;
	frames_ret[0] = pp_lock_frame(PP_ANNOTATION_LOCK_WAIT, wait->lock);
	if (!pp_lock_wait_has_owner(wait))
		return 1;
	frames_ret[1] = pp_holder_frame(wait->holder);
	return 2;
}
