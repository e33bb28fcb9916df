/* Waiting is counted in slices, so that time spent stopped by SIGSTOP does not use it up. */
#include "preload/blocking/mailbox.h"

#include "preload/blocking/lock.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/wake.h"

#define SLICE_NS (100 * PP_MS_NS)
enum { PATIENCE_SLICES = PP_PATIENCE_NS / SLICE_NS, UNWOKEN_SLICES = 5 };

static _Atomic uint32_t requests, replies;
static _Atomic bool is_open;
static pp_lock_t call_lock;
static struct pp_job job;
/*
 * Whoever exchanges this for NULL owns the job: the sampler to run it, or the host to withdraw it.
 */
static long (*_Atomic job_to_run)(const long *arguments);
static long result;

/* Sleeps, or where a seccomp filter forbids that, spins. */
static void wait_a_slice(_Atomic uint32_t *word, uint32_t value)
{
	long error = pp_futex_wait(word, value, SLICE_NS);

	if (error == 0 || error == -EAGAIN || error == -ETIMEDOUT)
		return;
	for (uint64_t end_ns = pp_now_ns() + SLICE_NS; *word == value && pp_now_ns() < end_ns;)
		continue;
}

static bool await_reply(int slices)
{
	for (uint32_t seen; (seen = replies) != requests && is_open && slices > 0; slices--)
		wait_a_slice(&replies, seen);
	return replies == requests;
}

void pp_mailbox_open(void)
{
	is_open = true;
	requests = replies + 1;
}

long pp_mailbox_await_start(void)
{
	return await_reply(PATIENCE_SLICES) ? result : 0;
}

long pp_mailbox_call(struct pp_job wanted)
{
	uint64_t mask = pp_block_signals();
	long answer = -ESRCH;

	pp_lock(&call_lock);
	/* If it has not replied to the call before, it is stuck, and one long wait was enough. */
	if (is_open && replies == requests) {
		job = wanted;
		job_to_run = wanted.run;
		result = 0;
		requests++;
		bool has_reply =
			await_reply(pp_wake_signal() == 0 ? PATIENCE_SLICES : UNWOKEN_SLICES);

		if (!atomic_exchange(&job_to_run, NULL) && has_reply)
			answer = result;
	}
	pp_unlock(&call_lock);
	pp_set_signal_mask(mask);
	return answer;
}

bool pp_mailbox_await_exit(uint32_t tid)
{
	for (int slices = PATIENCE_SLICES; pp_sampler_tid != 0 && slices > 0; slices--)
		wait_a_slice(&pp_sampler_tid, tid);
	/* The kernel clears the id a moment before it stops counting the thread. */
	for (int i = 0; i < 10000 && pp_sys(tgkill, pp_process.pid, tid, 0) == 0; i++)
		pp_sleep(PP_MS_NS / 50);
	return pp_sampler_tid == 0;
}

bool pp_mailbox_is_open(void)
{
	return is_open;
}

bool pp_mailbox_serve(void)
{
	if (requests == replies)
		return false;
	long (*run)(const long *) = atomic_exchange(&job_to_run, NULL);

	if (run)
		result = run(job.arguments);
	return true;
}

void pp_mailbox_reply(void)
{
	replies = requests;
	pp_futex_wake(&replies);
}

void pp_mailbox_reply_to_start(long start_result)
{
	result = start_result;
	pp_mailbox_reply();
}

/* In this order, a host thread that gets the reply finds the mailbox closed. */
void pp_mailbox_close(void)
{
	is_open = false;
	pp_mailbox_reply();
}

static void after_fork(void)
{
	call_lock = 0;
	is_open = false;
	job_to_run = NULL;
}

const struct pp_component pp_component_mailbox = { .after_fork = after_fork };
