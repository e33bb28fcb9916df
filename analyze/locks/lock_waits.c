#include "analyze/locks/lock_waits.h"

#include "analyze/locks/holder_threads.h"
#include "analyze/locks/lock_names.h"
#include "analyze/locks/wait_functions.h"
#include "analyze/model/cpu.h"
#include "analyze/runtimes/state_rules.h"
#include "format/hash.h"

/* A blocked sample, with what its annotations and its functions say. */
struct seen_wait {
	uint32_t sample;
	uint32_t site; /* the program's own function, or PP_NONE */
	struct pp_lock_place place;
	struct pp_lock_holder holder;
	enum pp_lock_kind kind;
	bool is_doubtful; /* it counts only if other waits show a lock at its address */
};

struct lock_key {
	const struct pp_image *image; /* NULL for memory that processes share */
	uint64_t avma;
	uint32_t site;
	uint32_t kind;
};

/* What all the waits on one futex word show of it. */
struct word_evidence {
	struct lock_key key;
	uint32_t finished_waits, first_thread;
	bool has_several_waiters, has_other_values, is_lock;
	enum pp_lock_kind kind; /* with `is_lock` */
};

struct wait_finder {
	struct pp_profile *profile;
	struct pp_wait_functions *functions;
	struct pp_holder_threads *threads;
	GArray *seen;	   /* struct seen_wait */
	GHashTable *words; /* struct word_evidence, by its key */
	GHashTable *locks; /* struct lock_key to one more than the lock */
	/* By thread: the samples in which it last ran and was last blocked, and its last wait. */
	uint32_t *last_running, *last_blocked, *last_wait;
};

static guint hash_key(const void *entry)
{
	const struct lock_key *key = entry;

	return pp_hash_pair(key->avma + key->site, (uintptr_t)key->image) >> 32;
}

static gboolean equal_keys(const void *one_entry, const void *other_entry)
{
	const struct lock_key *one = one_entry, *other = other_entry;

	return one->image == other->image && one->avma == other->avma && one->site == other->site &&
	       one->kind == other->kind;
}

static const struct pp_image *image_of(const struct pp_profile *profile, uint32_t sample)
{
	return pp_profile_thread(profile, pp_profile_sample(profile, sample)->thread)->image;
}

static void take_annotations(struct pp_profile *profile, struct seen_wait *seen)
{
	struct pp_sample *sample = pp_profile_sample(profile, seen->sample);

	for (;;) {
		uint64_t frame = pp_profile_leaf(profile, sample->stack)->address;
		uint32_t parent = pp_stacks_parent(&profile->stacks, sample->stack);

		if (!pp_is_lock_frame(frame) || parent == PP_EMPTY_STACK)
			return;
		sample->stack = parent;
		if (pp_annotation_kind(frame) == PP_ANNOTATION_LOCK_HOLDER)
			seen->holder = pp_holder_frame_holder(frame);
		else if (pp_annotation_kind(frame) == PP_ANNOTATION_LOCK_WAIT)
			seen->place = pp_lock_frame_place(frame);
		else
			g_array_append_vals(
				profile->locks->holds,
				&(struct pp_hold){ pp_lock_frame_place(frame).avma, seen->sample },
				1);
	}
}

static enum pp_lock_kind kind_of_shape(enum pp_lock_shape shape)
{
	switch (shape) {
	case PP_SHAPE_MUTEX:
	case PP_SHAPE_ROBUST_MUTEX:
	case PP_SHAPE_MUSL_MUTEX:
		return PP_LOCK_MUTEX;
	case PP_SHAPE_RWLOCK:
	case PP_SHAPE_OLD_RWLOCK:
		return PP_LOCK_RWLOCK;
	case PP_SHAPE_STREAM:
		return PP_LOCK_STREAM;
	case PP_SHAPE_GIL:
		return PP_LOCK_GIL;
	case PP_SHAPE_THREAD:
		return PP_LOCK_JOIN;
	default:
		return PP_LOCK_OTHER;
	}
}

/* The memory only looked like a lock with an owner: keep nothing but the futex word. */
static void distrust_shape(struct seen_wait *seen, unsigned futex_offset)
{
	uint64_t futex_avma = seen->place.avma + seen->place.futex_offset;

	seen->place = (struct pp_lock_place){ .avma = futex_avma - MIN(futex_offset, futex_avma) };
	seen->holder = (struct pp_lock_holder){ .is_shared = seen->holder.is_shared };
}

static struct word_evidence *evidence_of(struct wait_finder *finder, const struct seen_wait *seen)
{
	struct lock_key key = { image_of(finder->profile, seen->sample), seen->place.avma, 0, 0 };
	struct word_evidence *word = g_hash_table_lookup(finder->words, &key);

	if (!word) {
		word = g_new(struct word_evidence, 1);
		*word = (struct word_evidence){
			.key = key,
			.first_thread = pp_profile_sample(finder->profile, seen->sample)->thread,
		};
		g_hash_table_add(finder->words, word);
	}
	return word;
}

static void gather_evidence(struct wait_finder *finder, const struct seen_wait *seen)
{
	const struct pp_sample *sample = pp_profile_sample(finder->profile, seen->sample);
	struct word_evidence *word = evidence_of(finder, seen);

	word->finished_waits += (sample->flags & PP_SAMPLE_WOKEN) != 0;
	word->has_several_waiters |= sample->thread != word->first_thread;
	word->has_other_values |= seen->place.shape == PP_SHAPE_WORD;
}

/*
 * A stack with no known function. A stripped libc has no names for what it reaches by tail calls,
 * and a stripped program has none at all.
 */
static bool judge_untold(struct wait_finder *finder, struct seen_wait *seen, uint32_t stack)
{
	const struct pp_profile *profile = finder->profile;
	const struct pp_function *leaf = pp_profile_leaf_function(profile, stack);
	const struct pp_function *site =
		seen->site == PP_NONE ? NULL : pp_profile_function(profile, seen->site);
	bool may_be_pthread = leaf->is_unnamed || (pp_leaf_is_libc(finder->functions, stack) &&
						   !g_str_equal(leaf->plain_name, "syscall"));
	bool is_at_2 = seen->place.shape == PP_SHAPE_CONTENDED_WORD ||
		       (seen->place.shape == PP_SHAPE_MUTEX && !seen->holder.is_timed);

	if (may_be_pthread && seen->holder.state != PP_HOLDER_UNKNOWN)
		return true;
	if (!site || seen->place.avma == 0)
		return false;
	if (!may_be_pthread || seen->kind == PP_LOCK_OTHER) {
		distrust_shape(seen, 0);
		seen->place.shape = is_at_2 ? PP_SHAPE_CONTENDED_WORD : PP_SHAPE_WORD;
		seen->kind = PP_LOCK_OTHER;
	}
	/* The program's own three-state lock. */
	if (!may_be_pthread && !site->is_unnamed)
		return is_at_2 &&
		       pp_patterns_match("lock*|*[_:.]lock*|*Lock*|*[Mm]utex*", site->name);
	gather_evidence(finder, seen);
	seen->is_doubtful = true;
	return seen->place.shape != PP_SHAPE_WORD;
}

/* Whether the sample is, or may be, a wait for a lock. Sets its kind. */
static bool judge(struct wait_finder *finder, struct seen_wait *seen, uint32_t stack)
{
	struct pp_wait_reading reading = pp_read_wait(finder->functions, stack);

	seen->kind = kind_of_shape(seen->place.shape);
	/* These were known by a pointer to a thread, which no other memory has by chance. */
	if (seen->kind == PP_LOCK_GIL || seen->kind == PP_LOCK_JOIN ||
	    (seen->kind == PP_LOCK_STREAM && reading.verdict != PP_WAIT_IDLE &&
	     pp_leaf_is_libc(finder->functions, stack)))
		return true;
	if (reading.verdict == PP_WAIT_UNTOLD)
		return judge_untold(finder, seen, stack);
	if (reading.verdict != PP_WAIT_LOCK)
		return reading.verdict == PP_WAIT_CONDITION && seen->kind == PP_LOCK_MUTEX;
	/* An allocator other than glibc's has pthread mutexes. */
	bool has_mutex = reading.kind == PP_LOCK_ALLOCATOR && seen->kind == PP_LOCK_MUTEX &&
			 seen->holder.state == PP_HOLDER_THREAD;

	if (reading.is_parked)
		*seen = (struct seen_wait){ .sample = seen->sample, .site = seen->site };
	else if (reading.kind != seen->kind && !has_mutex)
		distrust_shape(seen, reading.futex_offset);
	seen->kind = reading.kind;
	return true;
}

static bool is_in_futex(const struct pp_profile *profile, const struct seen_wait *seen)
{
	const struct pp_sample *sample = pp_profile_sample(profile, seen->sample);
	uint16_t machine = image_of(profile, seen->sample)->machine;

	return seen->place.avma != 0 ||
	       ((sample->flags & PP_SAMPLE_HAS_SYSCALL) &&
		g_str_equal(pp_syscall_name(machine, sample->syscall).text, "futex"));
}

static bool is_in_preprof(const struct pp_profile *profile, uint32_t stack)
{
	uint32_t module = pp_profile_leaf_function(profile, stack)->module;

	return module != PP_NONE && pp_profile_module(profile, module)->is_preprof;
}

static void look_at_sample(struct wait_finder *finder, uint32_t index)
{
	struct pp_profile *profile = finder->profile;
	const struct pp_sample *sample = pp_profile_sample(profile, index);
	struct seen_wait seen = { .sample = index };

	take_annotations(profile, &seen);
	if (sample->activity == PP_RUNNING && sample->stop != PP_STOP_UNSEEN)
		finder->last_running[sample->thread] = index;
	if (sample->activity != PP_BLOCKED)
		return;
	finder->last_blocked[sample->thread] = index;
	if (!is_in_futex(profile, &seen) || is_in_preprof(profile, sample->stack))
		return;
	uint32_t caller = pp_own_caller(finder->functions, sample->stack);

	seen.site = caller == PP_EMPTY_STACK ? PP_NONE : pp_profile_leaf(profile, caller)->function;
	if (!judge(finder, &seen, sample->stack))
		return;
	g_array_append_val(finder->seen, seen);
	if (!seen.is_doubtful && seen.place.avma != 0) {
		struct word_evidence *word = evidence_of(finder, &seen);

		word->is_lock = true;
		word->kind = seen.kind;
	}
}

/*
 * A word on which several threads wait again and again, and always for the value 2, is a lock. That
 * of a condition variable counts upward, and that of a parked thread has one waiter.
 */
static bool settle_doubt(struct wait_finder *finder, struct seen_wait *seen)
{
	enum { LEAST_WAITS = 3 };
	const struct word_evidence *word = evidence_of(finder, seen);

	if (word->is_lock)
		seen->kind = word->kind;
	if (word->is_lock || word->has_other_values)
		return word->is_lock;
	if (word->has_several_waiters && word->finished_waits >= LEAST_WAITS)
		return true;
	finder->profile->locks->doubtful_ns +=
		pp_profile_sample(finder->profile, seen->sample)->weight;
	return false;
}

/* An image's interpreter locks count as one, and so do the locks with no address of one caller. */
static uint32_t add_lock(struct wait_finder *finder, const struct seen_wait *seen)
{
	struct pp_profile *profile = finder->profile;
	const struct pp_sample *sample = pp_profile_sample(profile, seen->sample);
	const struct pp_profile_thread *thread = pp_profile_thread(profile, sample->thread);
	struct pp_contended_lock lock = { .image = thread->image,
					  .process = thread->process,
					  .site = seen->site,
					  .avma = seen->place.avma,
					  .seen_ns = sample->time_ns,
					  .kind = seen->kind };

	/* A robust mutex always uses a shared futex, but no other process has our variables. */
	lock.is_shared = seen->holder.is_shared && !pp_lock_mapping(&lock);

	struct lock_key key = { lock.is_shared ? NULL : lock.image, lock.avma,
				lock.avma ? 0 : lock.site, lock.kind };

	if (lock.kind == PP_LOCK_GIL)
		key.avma = key.site = 0;
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(finder->locks, &key));

	if (!known) {
		known = g_array_append_val(profile->locks->locks, lock)->len;
		g_hash_table_insert(finder->locks, g_memdup2(&key, sizeof(key)),
				    GUINT_TO_POINTER(known));
	}
	if (lock.avma)
		pp_locks_lock(profile->locks, known - 1)->avma = lock.avma;
	return known - 1;
}

/* A waiter for the interpreter lock wakes every few milliseconds, only to wait again. */
static void join_to_earlier(struct wait_finder *finder, struct pp_waiting *wait, bool is_gil)
{
	const struct pp_profile *profile = finder->profile;
	uint32_t last = finder->last_wait[wait->thread];

	if (last == PP_NONE)
		return;
	const struct pp_waiting *before = pp_locks_wait(profile->locks, last);
	bool goes_on = !(pp_profile_sample(profile, before->sample)->flags & PP_SAMPLE_WOKEN);

	if (before->lock != wait->lock)
		return;
	wait->is_first = !goes_on;
	if ((goes_on || (is_gil && before->end_ns + PP_STALE_HOLDER_NS > wait->start_ns)) &&
	    before->holding == wait->holding && before->holder_tid == wait->holder_tid)
		wait->since_ns = before->since_ns;
}

static bool is_stuck(const struct wait_finder *finder, const struct seen_wait *seen)
{
	const struct pp_sample *sample = pp_profile_sample(finder->profile, seen->sample);
	const struct pp_image *image = image_of(finder->profile, seen->sample);
	uint32_t ran = finder->last_running[sample->thread];

	if (seen->holder.is_timed || finder->last_blocked[sample->thread] != seen->sample)
		return false;
	if (seen->holder.is_confirmed)
		return true;
	/* From outside, a thread that is being killed is seen to wake too. */
	if (seen->kind == PP_LOCK_GIL || image->engine == PP_ENGINE_OUTSIDE)
		return sample->time_ns + PP_STALE_HOLDER_NS >=
		       pp_image_time_of_day(image, image->last_ns);
	return !(sample->flags & PP_SAMPLE_WOKEN) && (ran == PP_NONE || ran < seen->sample);
}

static void add_wait(struct wait_finder *finder, const struct seen_wait *seen)
{
	struct pp_locks *locks = finder->profile->locks;
	const struct pp_sample *sample = pp_profile_sample(finder->profile, seen->sample);
	struct pp_waiting wait = {
		.start_ns = pp_sample_start(sample),
		.end_ns = sample->time_ns,
		.lock = add_lock(finder, seen),
		.thread = sample->thread,
		.sample = seen->sample,
		.is_confirmed = seen->holder.is_confirmed,
		.is_first = true,
		.is_stuck = is_stuck(finder, seen),
	};

	wait.since_ns = wait.start_ns;
	pp_holder_threads_resolve(finder->threads, seen->holder, &wait);
	join_to_earlier(finder, &wait, seen->kind == PP_LOCK_GIL);
	finder->last_wait[wait.thread] = locks->waits->len;
	g_array_append_val(locks->waits, wait);
}

void pp_lock_waits_find(struct pp_profile *profile)
{
	size_t count = profile->threads->len;
	g_autoptr(pp_wait_functions) functions = pp_wait_functions_create(profile);
	g_autoptr(pp_holder_threads) threads = pp_holder_threads_create(profile);
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct seen_wait));
	g_autoptr(GHashTable) words = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
	g_autoptr(GHashTable) locks = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
	g_autofree uint32_t *lasts = g_new(uint32_t, 3 * count + 1);
	struct wait_finder finder = { profile, functions,     threads,		all, words, locks,
				      lasts,   lasts + count, lasts + 2 * count };

	for (size_t i = 0; i < 3 * count; i++)
		lasts[i] = PP_NONE;
	for (uint32_t i = 0; i < profile->samples->len; i++)
		look_at_sample(&finder, i);
	for (size_t i = 0; i < all->len; i++) {
		struct seen_wait *seen = &g_array_index(all, struct seen_wait, i);

		if (!seen->is_doubtful || settle_doubt(&finder, seen))
			add_wait(&finder, seen);
	}
}

/* The innermost frame of a stack that is not left out; or the label that says there is none. */
static uint32_t kept_caller(struct pp_profile *profile, uint32_t stack)
{
	for (uint32_t at = stack; at != PP_EMPTY_STACK; at = pp_stacks_parent(&profile->stacks, at))
		if (!pp_profile_leaf(profile, at)->is_left_out &&
		    (at == stack || !pp_function_is_label(pp_profile_leaf_function(profile, at))))
			return pp_stacks_frame(&profile->stacks, at);
	return pp_profile_add_label(profile, PP_LEFT_OUT_LABEL);
}

void pp_lock_waits_find_callers(struct pp_profile *profile)
{
	g_autoptr(pp_wait_functions) functions = pp_wait_functions_create(profile);

	/* Backward, so that a lock is left with the site of its first wait. */
	for (size_t i = profile->locks->waits->len; i-- > 0;) {
		struct pp_waiting *wait = pp_locks_wait(profile->locks, i);
		uint32_t stack =
			pp_own_caller(functions, pp_profile_sample(profile, wait->sample)->stack);

		wait->caller = stack == PP_EMPTY_STACK ? PP_NONE : kept_caller(profile, stack);
		pp_locks_lock(profile->locks, wait->lock)->site =
			stack == PP_EMPTY_STACK ? PP_NONE
						: pp_profile_leaf(profile, stack)->function;
	}
}
