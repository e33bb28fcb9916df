#include "analyze/locks/charges.h"

#include "analyze/locks/lock_names.h"
#include "format/hash.h"

enum { MAX_SLICES = 1000000, LONG_WAIT_PERIODS = 4 };

/* A mark further from a wait than this says nothing of it. */
#define NEAR_NS UINT64_C(1000000000)

/* Samples in time order, which can be searched by time and by weight. */
struct timeline_entry {
	uint64_t time_ns;
	uint64_t total_ns; /* the weights up to and with this one */
	uint32_t sample;
};

/* The marked samples of one lock in one image. */
struct lock_marks {
	const struct pp_image *image;
	uint64_t avma;
	GArray *all;
	GArray *brief;	/* those that are not of a long hold; once they are needed */
	GArray *claims; /* int, by entry: long waits that begin there, less those that end */
};

struct charger {
	struct pp_profile *profile;
	GHashTable *marks;  /* struct lock_marks */
	GArray **threads;   /* timelines, by thread; NULL until one is needed */
	GArray **wakes;	    /* by lock: a timeline of the waits that were seen to end */
	GHashTable *labels; /* stacks, by lock and reason */
	uint64_t period_ns, slice_ns;
};

static struct timeline_entry *entry_at(const GArray *timeline, size_t index)
{
	return &g_array_index(timeline, struct timeline_entry, index);
}

static void append(GArray **timeline, const struct pp_profile *profile, uint32_t index)
{
	const struct pp_sample *sample = pp_profile_sample(profile, index);

	if (!*timeline)
		*timeline = g_array_new(false, false, sizeof(struct timeline_entry));
	size_t count = (*timeline)->len;
	uint64_t before_ns = count ? entry_at(*timeline, count - 1)->total_ns : 0;

	g_array_append_vals(
		*timeline,
		&(struct timeline_entry){ sample->time_ns, before_ns + sample->weight, index }, 1);
}

/* The first entry whose member at `offset` is above `value`, or the number of entries. */
static size_t first_above(const GArray *timeline, size_t offset, uint64_t value)
{
	size_t low = 0, high = timeline ? timeline->len : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (G_STRUCT_MEMBER(uint64_t, entry_at(timeline, middle), offset) <= value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t first_after(const GArray *timeline, uint64_t time_ns)
{
	return first_above(timeline, offsetof(struct timeline_entry, time_ns), time_ns);
}

/* How much of the timeline's weight lies before that time. */
static uint64_t weight_until(const GArray *timeline, uint64_t time_ns)
{
	size_t next = first_after(timeline, time_ns);
	uint64_t whole_ns = next > 0 ? entry_at(timeline, next - 1)->total_ns : 0;

	if (!timeline || next == timeline->len)
		return whole_ns;
	const struct timeline_entry *entry = entry_at(timeline, next);

	return entry->total_ns - MIN(entry->time_ns - time_ns, entry->total_ns - whole_ns);
}

static uint64_t weight_in(const GArray *timeline, const struct pp_waiting *wait)
{
	uint64_t before_ns = weight_until(timeline, wait->start_ns);

	return MAX(weight_until(timeline, wait->end_ns), before_ns) - before_ns;
}

static guint hash_marks(const void *entry)
{
	const struct lock_marks *marks = entry;

	return pp_hash_pair(marks->avma, (uintptr_t)marks->image) >> 32;
}

static gboolean equal_marks(const void *one_entry, const void *other_entry)
{
	const struct lock_marks *one = one_entry, *other = other_entry;

	return one->image == other->image && one->avma == other->avma;
}

static void free_timeline(GArray *timeline)
{
	if (timeline)
		g_array_unref(timeline);
}

static void marks_destroy(void *entry)
{
	struct lock_marks *marks = entry;

	free_timeline(marks->all);
	free_timeline(marks->brief);
	free_timeline(marks->claims);
	g_free(marks);
}

static void collect_marks(struct charger *charger)
{
	const struct pp_profile *profile = charger->profile;

	for (size_t i = 0; i < profile->locks->holds->len; i++) {
		const struct pp_hold *hold =
			&g_array_index(profile->locks->holds, struct pp_hold, i);
		uint32_t thread = pp_profile_sample(profile, hold->sample)->thread;
		struct lock_marks key = { .image = pp_profile_thread(profile, thread)->image,
					  .avma = hold->avma };
		struct lock_marks *marks = g_hash_table_lookup(charger->marks, &key);

		if (!marks) {
			marks = g_memdup2(&key, sizeof(key));
			g_hash_table_add(charger->marks, marks);
		}
		append(&marks->all, profile, hold->sample);
	}
}

/* NULL if the lock has none, or they may not be the holder's. */
static struct lock_marks *marks_of(const struct charger *charger, const struct pp_waiting *wait)
{
	const struct pp_profile *profile = charger->profile;
	const struct pp_contended_lock *lock = pp_locks_lock(profile->locks, wait->lock);
	bool is_held = wait->holding == PP_HELD_BY_THREAD && wait->holder != PP_NONE;

	if (!is_held && (wait->holding != PP_HELD_BY_UNKNOWN || lock->is_shared))
		return NULL;
	struct lock_marks key = {
		.image = pp_profile_thread(profile, is_held ? wait->holder : wait->thread)->image,
		.avma = lock->avma,
	};

	return g_hash_table_lookup(charger->marks, &key);
}

static bool is_long(const struct charger *charger, const struct pp_waiting *wait)
{
	return wait->end_ns - MIN(wait->since_ns, wait->start_ns) >=
	       LONG_WAIT_PERIODS * charger->period_ns;
}

/* The marks of a long hold have their own waits, and should not attract the short ones nearby. */
static void claim_marks(const struct charger *charger, const struct pp_waiting *wait)
{
	struct lock_marks *marks = is_long(charger, wait) ? marks_of(charger, wait) : NULL;

	if (!marks || weight_in(marks->all, wait) < (wait->end_ns - wait->start_ns) / 2)
		return;
	if (!marks->claims)
		marks->claims = g_array_set_size(g_array_new(false, true, sizeof(int)),
						 marks->all->len + 1);
	g_array_index(marks->claims, int, first_after(marks->all, wait->start_ns))++;
	g_array_index(marks->claims, int,
		      first_after(marks->all, wait->end_ns + charger->period_ns))--;
}

static const GArray *brief_marks(const struct charger *charger, struct lock_marks *marks)
{
	if (!marks->claims || marks->brief)
		return marks->brief ?: marks->all;
	marks->brief = g_array_new(false, false, sizeof(struct timeline_entry));
	for (int i = 0, claims = 0; i < (int)marks->all->len; i++) {
		claims += g_array_index(marks->claims, int, i);
		if (claims == 0)
			append(&marks->brief, charger->profile, entry_at(marks->all, i)->sample);
	}
	return marks->brief;
}

static uint32_t nearest_sample(const GArray *timeline, uint64_t time_ns)
{
	size_t next = first_after(timeline, time_ns);
	uint64_t before_ns =
		next > 0 ? time_ns - entry_at(timeline, next - 1)->time_ns : PP_FOREVER;
	uint64_t after_ns =
		next < timeline->len ? entry_at(timeline, next)->time_ns - time_ns : PP_FOREVER;

	if (MIN(before_ns, after_ns) > NEAR_NS)
		return PP_NONE;
	return entry_at(timeline, before_ns <= after_ns ? next - 1 : next)->sample;
}

static uint32_t label_stack(struct charger *charger, const struct pp_waiting *wait)
{
	static const char *const reasons[] = {
		[PP_HELD_BY_UNKNOWN] = "[unknown holder]",
		[PP_HELD_BY_THREAD] = "[holder not sampled]",
		[PP_HELD_BY_READERS] = "[held by readers]",
		[PP_HELD_BY_ENDED] = "[holder has ended]",
	};
	struct pp_profile *profile = charger->profile;
	void *key = GSIZE_TO_POINTER(wait->lock * G_N_ELEMENTS(reasons) + wait->holding);
	uint32_t stack = GPOINTER_TO_UINT(g_hash_table_lookup(charger->labels, key));

	if (stack != PP_EMPTY_STACK)
		return stack;
	g_autofree char *label =
		pp_lock_label(profile, pp_locks_lock(profile->locks, wait->lock), false);
	g_autofree char *name = g_strdup_printf("[%s]", label);

	stack = pp_stacks_push(&profile->stacks, stack,
			       pp_profile_add_label(profile, reasons[wait->holding]));
	stack = pp_stacks_push(&profile->stacks, stack, pp_profile_add_label(profile, name));
	g_hash_table_insert(charger->labels, key, GUINT_TO_POINTER(stack));
	return stack;
}

/* Charge the wait up to `end_ns`, from where its last charge ended, to a sample or to PP_NONE. */
static void charge(struct charger *charger, uint32_t index, uint64_t end_ns, uint32_t sample)
{
	struct pp_profile *profile = charger->profile;
	GArray *charges = profile->locks->charges;
	const struct pp_waiting *wait = pp_locks_wait(profile->locks, index);
	struct pp_charge *last =
		charges->len ? &g_array_index(charges, struct pp_charge, charges->len - 1) : NULL;
	struct pp_charge next = { .waiting = index, .has_holder = true, .has_stack = true };

	if (sample != PP_NONE) {
		next.sample = *pp_profile_sample(profile, sample);
	} else {
		next.has_holder = wait->holder != PP_NONE;
		next.has_stack = false;
		next.sample = (struct pp_sample){
			.thread = next.has_holder ? wait->holder : wait->thread,
			.stack = label_stack(charger, wait),
			.activity = PP_ACTIVITY_UNKNOWN,
			.state = PP_NO_STATE,
		};
	}
	last = last && last->waiting == index ? last : NULL;
	next.sample.time_ns = end_ns;
	next.sample.weight = end_ns - (last ? last->sample.time_ns : wait->start_ns);
	if (last && last->sample.stack == next.sample.stack &&
	    last->sample.thread == next.sample.thread &&
	    last->sample.activity == next.sample.activity) {
		next.sample.weight += last->sample.weight;
		*last = next;
	} else if (next.sample.weight > 0) {
		g_array_append_val(charges, next);
	}
}

/* Whether another waiter was woken at about that time, which shows that the lock was let go. */
static bool was_released(const struct charger *charger, const struct pp_waiting *wait,
			 uint64_t time_ns)
{
	const GArray *wakes = charger->wakes[wait->lock];
	uint64_t margin_ns = 2 * charger->period_ns;
	uint64_t from_ns = MAX(time_ns - MIN(time_ns, margin_ns), wait->start_ns + margin_ns);
	size_t next = first_after(wakes, from_ns);

	return wakes && next < wakes->len &&
	       entry_at(wakes, next)->time_ns < MIN(time_ns + margin_ns, wait->end_ns - margin_ns);
}

/* Cut the wait into equal slices, and give each the sample at the same share of the weight. */
static void share_out(struct charger *charger, uint32_t index, const GArray *timeline,
		      bool is_marked)
{
	const struct pp_waiting *wait = pp_locks_wait(charger->profile->locks, index);
	uint64_t length_ns = wait->end_ns - wait->start_ns;
	uint64_t first_ns = weight_until(timeline, wait->start_ns);
	uint64_t weight_ns = weight_in(timeline, wait), count = length_ns / charger->slice_ns + 1;
	/* Where in its slice each looks, so that a holder with a regular beat is met evenly. */
	double phase = (double)(pp_hash_pair(index, length_ns) >> 48) / (1 << 16);

	for (uint64_t i = 0; i < count; i++) {
		uint64_t at_ns = first_ns + (uint64_t)((double)weight_ns * (i + phase) / count);
		size_t found =
			first_above(timeline, offsetof(struct timeline_entry, total_ns), at_ns);
		uint32_t sample = entry_at(timeline, MIN(found, timeline->len - 1))->sample;
		uint64_t end_ns = wait->end_ns - length_ns / count * (count - 1 - i);

		charge(charger, index, end_ns,
		       is_marked || !was_released(charger, wait, end_ns) ? sample : PP_NONE);
	}
}

static const GArray *timeline_of(struct charger *charger, uint32_t thread)
{
	const struct pp_profile *profile = charger->profile;

	if (!charger->threads) {
		charger->threads = g_new0(GArray *, profile->threads->len);
		for (uint32_t i = 0; i < profile->samples->len; i++)
			append(&charger->threads[pp_profile_sample(profile, i)->thread], profile,
			       i);
	}
	return charger->threads[thread];
}

/* The holder's sample if it slept through the wait, but for the error at the ends; or PP_NONE. */
static uint32_t sleep_around(struct charger *charger, const struct pp_waiting *wait)
{
	const GArray *timeline = timeline_of(charger, wait->holder);
	uint64_t margin_ns = (wait->end_ns - wait->start_ns) / 8;
	size_t next = first_after(timeline, wait->end_ns - margin_ns - 1);

	if (!timeline || next == timeline->len)
		return PP_NONE;
	uint32_t index = entry_at(timeline, next)->sample;
	const struct pp_sample *sample = pp_profile_sample(charger->profile, index);
	bool began_before = pp_sample_start(sample) <= wait->start_ns + margin_ns;

	return sample->activity == PP_BLOCKED && began_before ? index : PP_NONE;
}

static bool lacks_marks(const struct pp_profile *profile, const struct pp_waiting *wait)
{
	const struct pp_image *image = pp_profile_thread(profile, wait->holder)->image;

	return image->engine == PP_ENGINE_OUTSIDE ||
	       image != pp_profile_thread(profile, wait->thread)->image;
}

static void charge_wait(struct charger *charger, uint32_t index)
{
	const struct pp_waiting *wait = pp_locks_wait(charger->profile->locks, index);
	struct lock_marks *marks = marks_of(charger, wait);
	bool has_holder = wait->holding == PP_HELD_BY_THREAD && wait->holder != PP_NONE;
	uint32_t sample = PP_NONE;

	if (marks && weight_in(marks->all, wait) > 0) {
		share_out(charger, index, marks->all, true);
		return;
	}
	if (has_holder && is_long(charger, wait)) {
		const GArray *timeline = timeline_of(charger, wait->holder);

		if (lacks_marks(charger->profile, wait) && weight_in(timeline, wait) > 0) {
			share_out(charger, index, timeline, false);
			return;
		}
	}
	if (has_holder && (!marks || is_long(charger, wait)))
		sample = sleep_around(charger, wait);
	if (marks && sample == PP_NONE)
		sample = nearest_sample(brief_marks(charger, marks), wait->end_ns);
	if (marks && sample == PP_NONE)
		sample = nearest_sample(marks->all, wait->end_ns);
	charge(charger, index, wait->end_ns, sample);
}

static void free_timelines(GArray **timelines, size_t count)
{
	for (size_t i = 0; timelines && i < count; i++)
		free_timeline(timelines[i]);
	g_free(timelines);
}

void pp_charges_find(struct pp_profile *profile)
{
	const struct pp_locks *locks = profile->locks;
	g_autoptr(GHashTable) marks =
		g_hash_table_new_full(hash_marks, equal_marks, marks_destroy, NULL);
	g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
	struct charger charger = {
		.profile = profile,
		.marks = marks,
		.labels = labels,
		.wakes = g_new0(GArray *, locks->locks->len),
		.period_ns = UINT64_C(1000000000) / CLAMP(profile->rate_hz, 1, 1000),
	};
	uint64_t least_slice_ns = 0;

	collect_marks(&charger);
	for (size_t i = 0; i < locks->waits->len; i++) {
		const struct pp_waiting *wait = pp_locks_wait(locks, i);

		claim_marks(&charger, wait);
		/* A waiter for the interpreter lock is mostly woken by its own timeout. */
		if ((pp_profile_sample(profile, wait->sample)->flags & PP_SAMPLE_WOKEN) &&
		    pp_locks_lock(locks, wait->lock)->kind != PP_LOCK_GIL)
			append(&charger.wakes[wait->lock], profile, wait->sample);
		if (pp_waiting_counts(locks, wait))
			least_slice_ns += (wait->end_ns - wait->start_ns) / MAX_SLICES + 1;
	}
	charger.slice_ns = MAX(charger.period_ns, least_slice_ns);
	for (uint32_t i = 0; i < locks->waits->len; i++)
		if (pp_waiting_counts(locks, pp_locks_wait(locks, i)))
			charge_wait(&charger, i);
	free_timelines(charger.wakes, locks->locks->len);
	free_timelines(charger.threads, profile->threads->len);
}
