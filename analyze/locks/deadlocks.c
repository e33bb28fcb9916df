#include "analyze/locks/deadlocks.h"

#include "analyze/base/units.h"
#include "analyze/locks/holder_threads.h"
#include "analyze/locks/lock_names.h"

#define LEAST_DEADLOCK_NS UINT64_C(20000000)

/* A thread in the graph of who waits for whom, where each has one edge at most. */
struct stuck_thread {
	uint32_t wait;	   /* or PP_NONE */
	uint32_t walk;	   /* one more than the thread whose walk reached it, or 0 */
	uint32_t deadlock; /* that it is in or behind, or PP_NONE */
};

/*
 * The waits were seen one after another, so for a moment one may name a holder that has since let
 * go. A sampler looks again before a wait is half as old again, so they must have been so together
 * for that long.
 */
static bool has_lasted(const struct pp_locks *locks, struct pp_deadlock *deadlock)
{
	uint64_t first_ns = PP_FOREVER, end_ns = PP_FOREVER;
	bool is_confirmed = true;

	for (size_t i = 0; i < deadlock->cycle->len; i++) {
		const struct pp_waiting *wait = pp_deadlock_wait(locks, deadlock, i);

		first_ns = MIN(first_ns, wait->since_ns);
		deadlock->since_ns = MAX(deadlock->since_ns, wait->since_ns);
		end_ns = MIN(end_ns, wait->end_ns);
		is_confirmed &= wait->is_confirmed;
	}
	uint64_t needed_ns =
		CLAMP((end_ns - MIN(first_ns, end_ns)) / 2, LEAST_DEADLOCK_NS, PP_STALE_HOLDER_NS);

	return is_confirmed || end_ns >= deadlock->since_ns + needed_ns;
}

/* Threads take turns at an interpreter lock. It is stuck only if its holder waits for another. */
static bool has_other_lock(const struct pp_locks *locks, const struct pp_deadlock *deadlock)
{
	size_t gils = 0;

	for (size_t i = 0; i < deadlock->cycle->len; i++)
		gils += pp_locks_lock(locks, pp_deadlock_wait(locks, deadlock, i)->lock)->kind ==
			PP_LOCK_GIL;
	return gils <= 1 && gils < deadlock->cycle->len;
}

/* The thread is in a cycle, or its holder has ended. Returns PP_NONE if that was too brief. */
static uint32_t add_deadlock(struct pp_locks *locks, const struct stuck_thread *threads,
			     uint32_t first)
{
	struct pp_deadlock deadlock = { .cycle = g_array_new(false, false, sizeof(uint32_t)) };
	const struct pp_waiting *wait;
	uint32_t thread = first;

	do {
		g_array_append_val(deadlock.cycle, threads[thread].wait);
		wait = pp_locks_wait(locks, threads[thread].wait);
		thread = wait->holder;
	} while (wait->holding == PP_HELD_BY_THREAD && thread != first);
	if (has_other_lock(locks, &deadlock) && has_lasted(locks, &deadlock))
		return g_array_append_val(locks->deadlocks, deadlock)->len - 1;
	g_array_unref(deadlock.cycle);
	return PP_NONE;
}

/* Follow the holders from one thread, up to a thread that is free or that a walk has reached. */
static void walk_from(struct pp_locks *locks, struct stuck_thread *threads, uint32_t *by_lock,
		      uint32_t first)
{
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
	uint32_t thread = first, deadlock = PP_NONE;
	size_t members = 0; /* how many of the path are in a new deadlock */

	while (thread != PP_NONE && threads[thread].wait != PP_NONE && !threads[thread].walk) {
		const struct pp_waiting *wait = pp_locks_wait(locks, threads[thread].wait);

		threads[thread].walk = first + 1;
		g_array_append_val(path, thread);
		if (wait->holding == PP_HELD_BY_ENDED) {
			members = by_lock[wait->lock] == PP_NONE;
			if (members)
				by_lock[wait->lock] = add_deadlock(locks, threads, thread);
			deadlock = by_lock[wait->lock];
		}
		thread = wait->holding == PP_HELD_BY_THREAD ? wait->holder : PP_NONE;
	}
	if (thread != PP_NONE && threads[thread].walk == first + 1) {
		deadlock = add_deadlock(locks, threads, thread);
		while (g_array_index(path, uint32_t, path->len - ++members) != thread)
			continue;
	} else if (thread != PP_NONE) {
		deadlock = threads[thread].deadlock;
	}
	if (deadlock == PP_NONE)
		return;
	for (size_t i = 0; i < path->len; i++)
		threads[g_array_index(path, uint32_t, i)].deadlock = deadlock;
	g_array_index(locks->deadlocks, struct pp_deadlock, deadlock).bystanders +=
		path->len - members;
}

void pp_deadlocks_find(struct pp_profile *profile)
{
	struct pp_locks *locks = profile->locks;
	g_autofree struct stuck_thread *threads = g_new(struct stuck_thread, profile->threads->len);
	g_autofree uint32_t *by_lock = g_new(uint32_t, locks->locks->len);

	for (size_t i = 0; i < profile->threads->len; i++)
		threads[i] = (struct stuck_thread){ PP_NONE, 0, PP_NONE };
	for (size_t i = 0; i < locks->locks->len; i++)
		by_lock[i] = PP_NONE;
	for (uint32_t i = 0; i < locks->waits->len; i++) {
		const struct pp_waiting *wait = pp_locks_wait(locks, i);
		/* To join a thread that has ended takes no time. */
		bool is_over = wait->holding == PP_HELD_BY_ENDED &&
			       pp_locks_lock(locks, wait->lock)->kind == PP_LOCK_JOIN;

		if (wait->is_stuck && !is_over)
			threads[wait->thread].wait = i;
	}
	for (uint32_t i = 0; i < profile->threads->len; i++)
		if (threads[i].wait != PP_NONE && !threads[i].walk)
			walk_from(locks, threads, by_lock, i);
}

bool pp_deadlock_is_selected(const struct pp_profile *profile, const struct pp_deadlock *deadlock)
{
	for (size_t i = 0; i < deadlock->cycle->len && deadlock->since_ns <= profile->end_ns; i++)
		if (pp_profile_thread(profile,
				      pp_deadlock_wait(profile->locks, deadlock, i)->thread)
			    ->is_selected)
			return true;
	return false;
}

char *pp_deadlock_describe(const struct pp_profile *profile, const struct pp_deadlock *deadlock)
{
	enum { MAX_LISTED = 4 };
	GString *text = g_string_new("Deadlock");
	size_t count = deadlock->cycle->len;

	if (count > 1)
		g_string_append_printf(text, " of %zu threads", count);
	for (size_t i = 0; i < MIN(count, MAX_LISTED); i++) {
		const struct pp_waiting *wait = pp_deadlock_wait(profile->locks, deadlock, i);
		g_autofree char *thread = pp_thread_label(profile, wait->thread);
		g_autofree char *object = pp_waiting_object(profile, wait);

		g_string_append_printf(text, "%s %s waits", i == 0 ? ":" : ";", thread);
		if (wait->caller != PP_NONE)
			g_string_append_printf(
				text, " in %s",
				pp_profile_function(
					profile, pp_profile_frame(profile, wait->caller)->function)
					->name);
		g_string_append_printf(text, " for %s", object);
	}
	g_string_append(text, count > MAX_LISTED ? "; and so on." : ".");
	if (deadlock->bystanders > 0)
		g_string_append_printf(
			text, " %s behind it.",
			pp_plural(deadlock->bystanders, "more thread waits", "more threads wait")
				.text);
	return g_string_free(text, false);
}
