#include "analyze/stats/lock_stats.h"

#include "analyze/locks/wait_functions.h"

/* One wait or charge. Sorted by its numbers in this order, equal ones follow each other. */
struct lock_item {
	uint32_t lock;
	uint32_t place; /* a waiter's function, or a number for those of a holder */
	uint32_t line, callee, stack;
	uint32_t thread, frame, activity;
	uint64_t weight_ns;
};

static int compare_shares_of(const struct lock_item *one, const struct lock_item *other)
{
	int order = PP_COMPARE(one->lock, other->lock);

	order = order ?: PP_COMPARE(one->place, other->place);
	order = order ?: PP_COMPARE(one->line, other->line);
	return order ?: PP_COMPARE(one->callee, other->callee);
}

static int compare_items(const void *one_entry, const void *other_entry)
{
	const struct lock_item *one = one_entry, *other = other_entry;

	return compare_shares_of(one, other) ?: PP_COMPARE(one->stack, other->stack);
}

static int compare_numbers(const void *one, const void *other)
{
	return PP_COMPARE(*(const uint32_t *)one, *(const uint32_t *)other);
}

static void sort_uniquely(GArray *numbers)
{
	uint32_t *all = (void *)numbers->data;
	size_t count = 0;

	g_array_sort(numbers, compare_numbers);
	for (size_t i = 0; i < numbers->len; i++)
		if (count == 0 || all[i] != all[count - 1])
			all[count++] = all[i];
	g_array_set_size(numbers, count);
}

/* The share of the items that begin at `*position`, which is moved past them. */
static struct pp_lock_share take_share(const GArray *items, size_t *position)
{
	const struct lock_item *first = &g_array_index(items, struct lock_item, *position);
	struct pp_lock_share share = { .callee = first->callee,
				       .threads = g_array_new(false, false, sizeof(uint32_t)) };
	uint64_t stack_ns = 0, most_ns = 0;

	for (const struct lock_item *item = first;
	     *position < items->len && compare_shares_of(first, item) == 0; item++, ++*position) {
		stack_ns = item->weight_ns +
			   (item > first && item[-1].stack == item->stack ? stack_ns : 0);
		if (stack_ns >= most_ns) {
			most_ns = stack_ns;
			share.stack = item->stack;
			share.frame = item->frame;
		}
		share.weight_ns += item->weight_ns;
		share.activity_ns[item->activity] += item->weight_ns;
		if (item->thread != PP_NONE)
			g_array_append_val(share.threads, item->thread);
	}
	sort_uniquely(share.threads);
	return share;
}

static void share_clear(void *share)
{
	g_array_unref(((struct pp_lock_share *)share)->threads);
}

static int compare_shares(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_lock_share *)other)->weight_ns,
			  ((const struct pp_lock_share *)one)->weight_ns);
}

/* The shares of one lock, whose items are next if it has any. */
static GArray *take_shares(const GArray *items, size_t *position, uint32_t lock)
{
	GArray *shares = g_array_new(false, false, sizeof(struct pp_lock_share));

	g_array_set_clear_func(shares, share_clear);
	while (*position < items->len &&
	       g_array_index(items, struct lock_item, *position).lock == lock) {
		struct pp_lock_share share = take_share(items, position);

		g_array_append_val(shares, share);
	}
	g_array_sort(shares, compare_shares);
	return shares;
}

/* Waiters are told apart by the line of their call. */
static GArray *list_waits(const struct pp_profile *profile, struct pp_lock_totals *totals)
{
	GArray *items = g_array_new(false, false, sizeof(struct lock_item));
	g_autofree uint64_t *lengths_ns = g_new0(uint64_t, profile->threads->len); /* so far */

	for (size_t i = 0; i < profile->locks->waits->len; i++) {
		const struct pp_waiting *wait = pp_locks_wait(profile->locks, i);

		if (wait->is_first)
			lengths_ns[wait->thread] = 0;
		if (!pp_waiting_counts(profile->locks, wait))
			continue;
		const struct pp_frame *caller =
			wait->caller == PP_NONE ? NULL : pp_profile_frame(profile, wait->caller);
		struct lock_item item = { .lock = wait->lock,
					  .place = caller ? caller->function : PP_NONE,
					  .line = caller ? caller->line : 0,
					  .callee = PP_NONE,
					  .thread = wait->thread,
					  .frame = wait->caller,
					  .activity = PP_BLOCKED,
					  .weight_ns = wait->end_ns - wait->start_ns };
		struct pp_lock_totals *total = &totals[wait->lock];

		total->waits += lengths_ns[wait->thread] == 0;
		lengths_ns[wait->thread] += item.weight_ns;
		total->waited_ns += item.weight_ns;
		total->longest_ns = MAX(total->longest_ns, lengths_ns[wait->thread]);
		g_array_append_val(items, item);
	}
	g_array_sort(items, compare_items);
	return items;
}

/* The function by which a holder that is blocked has entered libc, or PP_NONE. */
static uint32_t find_callee(const struct pp_profile *profile, struct pp_wait_functions *functions,
			    const struct pp_sample *sample, uint32_t own)
{
	uint32_t callee = PP_NONE;

	for (uint32_t stack = sample->stack; sample->activity == PP_BLOCKED && stack != own;
	     stack = pp_stacks_parent(&profile->stacks, stack))
		if (pp_leaf_is_libc(functions, stack))
			callee = pp_profile_leaf(profile, stack)->function;
	return callee;
}

static uint32_t number_place(const struct pp_profile *profile, struct pp_stacks *places,
			     uint32_t stack)
{
	uint32_t place = PP_EMPTY_STACK;

	for (int i = 0; i < PP_HOLDER_DEPTH && stack != PP_EMPTY_STACK; i++) {
		place = pp_stacks_push(places, place, pp_profile_leaf(profile, stack)->function);
		stack = pp_stacks_parent(&profile->stacks, stack);
	}
	return place;
}

static GArray *list_charges(const struct pp_profile *profile, struct pp_lock_totals *totals)
{
	g_autoptr(pp_wait_functions) functions = pp_wait_functions_create(profile);
	GArray *items = g_array_new(false, false, sizeof(struct lock_item));
	struct pp_stacks places;

	pp_stacks_init(&places);
	for (size_t i = 0; i < profile->locks->charges->len; i++) {
		const struct pp_charge *charge =
			&g_array_index(profile->locks->charges, struct pp_charge, i);
		const struct pp_sample *sample = &charge->sample;
		uint32_t own = charge->has_stack
				       ? pp_own_caller(functions, sample->stack) ?: sample->stack
				       : pp_stacks_parent(&profile->stacks, sample->stack);
		uint32_t kept = pp_profile_kept_stack(profile, own);
		struct lock_item item = {
			.lock = pp_locks_wait(profile->locks, charge->waiting)->lock,
			.place = number_place(profile, &places, kept),
			.callee = find_callee(profile, functions, sample, own),
			.stack = kept,
			.thread = charge->has_holder ? sample->thread : PP_NONE,
			.frame = pp_stacks_frame(&profile->stacks, kept),
			.activity = sample->activity,
			.weight_ns = sample->weight,
		};

		totals[item.lock].unknown_ns += charge->has_stack ? 0 : sample->weight;
		g_array_append_val(items, item);
	}
	pp_stacks_clear(&places);
	g_array_sort(items, compare_items);
	return items;
}

static uint32_t count_threads(const GArray *shares)
{
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(uint32_t));

	for (size_t i = 0; i < shares->len; i++) {
		const GArray *own = g_array_index(shares, struct pp_lock_share, i).threads;

		g_array_append_vals(threads, own->data, own->len);
	}
	sort_uniquely(threads);
	return threads->len;
}

static void totals_clear(void *entry)
{
	struct pp_lock_totals *totals = entry;

	g_array_unref(totals->waiters);
	g_array_unref(totals->holders);
}

static int compare_totals(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_lock_totals *)other)->waited_ns,
			  ((const struct pp_lock_totals *)one)->waited_ns);
}

GArray *pp_lock_stats_find(const struct pp_profile *profile)
{
	size_t count = profile->locks->locks->len, next_wait = 0, next_charge = 0;
	g_autofree struct pp_lock_totals *totals = g_new0(struct pp_lock_totals, count);
	g_autoptr(GArray) waits = list_waits(profile, totals);
	g_autoptr(GArray) charges = list_charges(profile, totals);
	GArray *stats = g_array_new(false, false, sizeof(struct pp_lock_totals));

	g_array_set_clear_func(stats, totals_clear);
	for (uint32_t i = 0; i < count; i++) {
		totals[i].lock = i;
		totals[i].waiters = take_shares(waits, &next_wait, i);
		totals[i].holders = take_shares(charges, &next_charge, i);
		totals[i].thread_count = count_threads(totals[i].waiters);
		if (totals[i].waited_ns > 0)
			g_array_append_val(stats, totals[i]);
		else
			totals_clear(&totals[i]);
	}
	g_array_sort(stats, compare_totals);
	return stats;
}
