#include "analyze/locks/holder_threads.h"

struct pp_holder_threads {
	const struct pp_profile *profile;
	GHashTable *first; /* by id: one more than a thread that has it */
	uint32_t *next;	   /* by thread: likewise another, or 0 */
};

struct pp_holder_threads *pp_holder_threads_create(const struct pp_profile *profile)
{
	struct pp_holder_threads *threads = g_new(struct pp_holder_threads, 1);

	*threads = (struct pp_holder_threads){ profile, g_hash_table_new(NULL, NULL),
					       g_new(uint32_t, profile->threads->len) };
	for (uint32_t i = 0; i < profile->threads->len; i++) {
		void *tid = GUINT_TO_POINTER(pp_profile_thread(profile, i)->tid);

		threads->next[i] = GPOINTER_TO_UINT(g_hash_table_lookup(threads->first, tid));
		g_hash_table_insert(threads->first, tid, GUINT_TO_POINTER(i + 1));
	}
	return threads;
}

void pp_holder_threads_destroy(struct pp_holder_threads *threads)
{
	g_hash_table_unref(threads->first);
	g_free(threads->next);
	g_free(threads);
}

struct holder_candidates {
	uint32_t live, ended; /* the last of each kind, or PP_NONE */
	unsigned live_count;
};

static uint64_t overlap_ns(const struct pp_profile_thread *thread, const struct pp_waiting *wait)
{
	return MIN(thread->end_ns, wait->end_ns) - MAX(thread->start_ns, wait->start_ns);
}

/* A thread is in two images of its process if that was also sampled from outside for a time. */
static void add_live(const struct pp_profile *profile, uint32_t index,
		     const struct pp_waiting *wait, struct holder_candidates *found)
{
	const struct pp_profile_thread *thread = pp_profile_thread(profile, index);
	const struct pp_profile_thread *other =
		found->live == PP_NONE ? NULL : pp_profile_thread(profile, found->live);
	bool is_same = other && other->process == thread->process && other->image != thread->image;

	found->live_count += !is_same;
	if (!is_same || overlap_ns(thread, wait) > overlap_ns(other, wait))
		found->live = index;
}

static struct holder_candidates find_candidates(const struct pp_holder_threads *threads,
						uint32_t tid, bool is_shared,
						const struct pp_waiting *wait)
{
	const struct pp_image *image = pp_profile_thread(threads->profile, wait->thread)->image;
	struct holder_candidates found = { PP_NONE, PP_NONE, 0 };

	for (uint32_t at =
		     GPOINTER_TO_UINT(g_hash_table_lookup(threads->first, GUINT_TO_POINTER(tid)));
	     at != 0; at = threads->next[at - 1]) {
		const struct pp_profile_thread *thread =
			pp_profile_thread(threads->profile, at - 1);
		bool may_hold = is_shared ? g_str_equal(thread->image->host_name, image->host_name)
					  : thread->image == image;

		if (!may_hold || thread->start_ns > wait->end_ns)
			continue;
		if (thread->end_ns >= wait->start_ns)
			add_live(threads->profile, at - 1, wait, &found);
		else if (found.ended == PP_NONE)
			found.ended = at - 1;
	}
	return found;
}

/* A thread's end may be only that of a capture, or of a file that is still being written. */
static bool has_really_ended(const struct pp_profile *profile, uint32_t index)
{
	const struct pp_profile_thread *thread = pp_profile_thread(profile, index);
	const struct pp_image *image = thread->image;

	return thread->end_ns < pp_image_time_of_day(image, image->last_ns) ||
	       image->ending == PP_ENDING_EXIT ||
	       pp_profile_process(profile, thread->process)->has_status;
}

void pp_holder_threads_resolve(const struct pp_holder_threads *threads,
			       struct pp_lock_holder holder, struct pp_waiting *wait)
{
	const struct pp_profile *profile = threads->profile;
	bool is_shared = pp_locks_lock(profile->locks, wait->lock)->is_shared;

	wait->holder = PP_NONE;
	wait->holding = holder.state == PP_HOLDER_READERS ? PP_HELD_BY_READERS : PP_HELD_BY_UNKNOWN;
	if (holder.state != PP_HOLDER_THREAD && holder.state != PP_HOLDER_ABSENT)
		return;
	struct holder_candidates found = find_candidates(threads, holder.tid, is_shared, wait);
	uint32_t thread = found.live_count > 0 ? found.live : found.ended;

	if (is_shared && (thread == PP_NONE || found.live_count > 1 || thread == wait->thread))
		return;
	/* The kernel keeps a first thread that has exited until its process ends. */
	bool has_ended =
		thread != PP_NONE && has_really_ended(profile, thread) &&
		(found.live_count == 0 ||
		 pp_profile_thread(profile, thread)->end_ns + PP_STALE_HOLDER_NS < wait->end_ns);

	if (is_shared && found.live_count == 0 && !has_ended)
		return;
	has_ended |= !is_shared && holder.state == PP_HOLDER_ABSENT;
	wait->holding = has_ended ? PP_HELD_BY_ENDED : PP_HELD_BY_THREAD;
	wait->holder = thread;
	wait->holder_tid = holder.tid;
}
