#include "preload/host/heap/sampling.h"

#include "preload/blocking/heap/anonymous.h"
#include "preload/blocking/heap/blocks.h"
#include "preload/host/heap/walk.h"
#include "preload/host/libc/own_allocations.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/pure/poisson.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

/* The most of the program's stack that a change to the tables takes. */
enum { STACK_NEED = 1280 };

__thread uint64_t pp_heap_bytes_left;

/* A new thread has no bytes left, which must not make its first allocation a sample. */
static __thread bool has_drawn;

static _Atomic enum { UNDECIDED, SAMPLED, NOT_SAMPLED } state;
static _Atomic uint64_t random_state;

static void draw_gap(void)
{
	uint64_t count = atomic_fetch_add(&random_state, 1),
		 interval = pp_heap_setup.interval_bytes;
	uint64_t random = pp_hash_pair(pp_hash_pair(count, 0), count);

	pp_heap_bytes_left = interval > 1 ? pp_poisson_gap(interval, random) : 0;
	has_drawn = true;
}

static void seed(void)
{
	random_state = pp_hash_pair(pp_now_ns(), (uintptr_t)&random_state + pp_process.pid);
}

void pp_heap_begin_sampling(bool is_sampled)
{
	if (is_sampled)
		seed();
	state = is_sampled ? SAMPLED : NOT_SAMPLED;
}

bool pp_heap_is_recorded(void)
{
	return state == SAMPLED && (pp_is_active() || !pp_process.has_begun);
}

bool pp_heap_choose(uint64_t size)
{
	if (state == NOT_SAMPLED)
		pp_heap_bytes_left = UINT64_MAX;
	if (state != SAMPLED)
		return false;
	if (!has_drawn)
		draw_gap();
	if (pp_heap_passes(size))
		return false;
	draw_gap();
	return pp_heap_is_recorded() && !pp_allocations_are_own();
}

/*
 * A program may survive the overflow of its stack, but not with signals blocked or a lock of ours
 * held. So if there is no room for what follows, the fault comes here.
 */
static inline void probe_stack(void)
{
	(void)*((const volatile char *)__builtin_frame_address(0) - STACK_NEED);
}

static uint64_t block_signals(void)
{
	probe_stack();
	return pp_block_signals();
}

static void restore_signals(uint64_t mask)
{
	pp_set_signal_mask(mask);
	pp_changes_wait_for_sampler();
}

static void take_sample(uint64_t avma, uint64_t size, bool is_mapping, struct pp_own_frame frame)
{
	static const uint64_t all_but_faults = ~PP_FAULT_SIGNALS;
	struct pp_heap_sample sample = { .change.event = { .action = PP_HEAP_ALLOCATED,
							   .is_mapping = is_mapping,
							   .size = size } };
	uint64_t mask = 0;

	probe_stack();
	if (pp_sys(rt_sigprocmask, SIG_BLOCK, &all_but_faults, &mask, sizeof(mask)) != 0) {
		pp_changes_count_lost(size);
		return;
	}
	pp_heap_walk_begin(&sample, frame, mask & PP_FAULT_SIGNALS);
	if (!(is_mapping ? pp_anonymous_add(avma, avma + size, &sample)
			 : pp_blocks_add(avma, &sample)))
		pp_changes_count_lost(size);
	pp_heap_walk_end(&sample);
	restore_signals(mask);
}

void pp_heap_note_block(uint64_t avma, uint64_t size, struct pp_own_frame frame)
{
	take_sample(avma, size, false, frame);
}

void pp_heap_note_free(uint64_t avma, uint64_t last_block)
{
	if (!pp_heap_is_recorded() || !pp_blocks_may_have(avma))
		return;
	uint64_t mask = block_signals();

	pp_blocks_remove(avma, last_block);
	restore_signals(mask);
}

void pp_heap_note_frees(uint64_t avma, uint64_t size)
{
	if (!pp_heap_is_recorded() || !pp_blocks_may_lie_in(avma, avma + size))
		return;
	uint64_t mask = block_signals();

	pp_blocks_remove_all(avma, avma + size);
	restore_signals(mask);
}

void pp_heap_note_mapping(uint64_t avma, uint64_t size, bool is_chosen, struct pp_own_frame frame)
{
	if (is_chosen) {
		take_sample(avma, size, true, frame);
	} else if (pp_heap_is_recorded()) {
		uint64_t mask = block_signals();

		pp_anonymous_add(avma, avma + size, NULL);
		restore_signals(mask);
	}
}

void pp_heap_note_unmapping(uint64_t avma, uint64_t size, uint64_t last_number)
{
	if (!pp_heap_is_recorded() || !pp_anonymous_may_overlap(avma, avma + size))
		return;
	uint64_t mask = block_signals();

	pp_anonymous_remove(avma, avma + size, last_number);
	restore_signals(mask);
}

bool pp_heap_is_anonymous(uint64_t avma)
{
	if (!pp_heap_is_recorded() || !pp_anonymous_may_overlap(avma, avma + 1))
		return false;
	uint64_t mask = block_signals();
	bool is_anonymous = pp_anonymous_has(avma);

	pp_set_signal_mask(mask);
	return is_anonymous;
}

/* Workers that do the same must not have the same allocations sampled. */
static void after_fork(void)
{
	pp_changes_after_fork();
	pp_blocks_after_fork();
	pp_anonymous_after_fork();
	pp_heap_walk_after_fork();
	if (state != SAMPLED)
		return;
	seed();
	draw_gap();
}

const struct pp_component pp_component_heap = { .start = pp_heap_walk_start,
						.after_fork = after_fork };
