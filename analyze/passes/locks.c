#include "analyze/passes/locks.h"

#include "analyze/locks/charges.h"
#include "analyze/locks/deadlocks.h"
#include "analyze/locks/lock_waits.h"
#include "analyze/passes/measures.h"

static bool has_wall_time(const struct pp_recording *recording)
{
	for (size_t i = 0; i < recording->images->len; i++) {
		const struct pp_image *image = recording->images->pdata[i];

		if ((image->modes & 1U << PP_MODE_WALL) && !image->is_nettrace)
			return true;
	}
	return false;
}

const struct pp_measure pp_measure_contention = {
	.kind = { .name = "contention", .unit = PP_UNIT_NANOSECONDS, .is_interval = true },
	.words = "of waiting for locks",
	.is_in = has_wall_time,
	.if_absent = "a thread that waits for a lock uses no CPU, so this recording has no locks; "
		     "record with --mode wall",
};

bool *pp_locks_select_holders(struct pp_profile *profile)
{
	if (!profile->options.wants_locks && profile->measure != &pp_measure_contention)
		return NULL;
	bool *selection = g_new(bool, profile->threads->len + 1);

	for (size_t i = 0; i < profile->threads->len; i++) {
		selection[i] = pp_profile_thread(profile, i)->is_selected;
		pp_profile_thread(profile, i)->is_selected = true;
	}
	return selection;
}

void pp_locks_find(struct pp_profile *profile)
{
	if (profile->kind.is_time && profile->mode == PP_MODE_WALL)
		pp_lock_waits_find(profile);
}

static void choose_waits(struct pp_profile *profile, const struct pp_filter *filter)
{
	g_autofree bool *is_kept = pp_filter_test_samples(filter, profile);

	for (size_t i = 0; i < profile->locks->waits->len; i++) {
		struct pp_waiting *wait = pp_locks_wait(profile->locks, i);
		uint64_t start_ns = MAX(wait->start_ns, profile->from_ns);
		uint64_t end_ns = MIN(wait->end_ns, profile->to_ns);

		wait->is_left_out = start_ns >= end_ns || !is_kept[wait->sample] ||
				    !pp_profile_thread(profile, wait->thread)->is_selected;
		if (!wait->is_left_out) {
			wait->start_ns = start_ns;
			wait->end_ns = end_ns;
		}
	}
}

static void weigh_by_contention(struct pp_profile *profile)
{
	GArray *charges = profile->locks->charges;

	g_array_set_size(profile->samples, 0);
	for (size_t i = 0; i < charges->len; i++)
		g_array_append_val(profile->samples,
				   g_array_index(charges, struct pp_charge, i).sample);
	g_array_set_size(charges, 0);
	pp_samples_sort(profile->samples);
	profile->kind = pp_measure_contention.kind;
}

static void drop_unselected(struct pp_profile *profile)
{
	size_t count = 0;

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		if (pp_profile_thread(profile, sample->thread)->is_selected)
			*pp_profile_sample(profile, count++) = *sample;
	}
	g_array_set_size(profile->samples, count);
}

void pp_locks_conclude(struct pp_profile *profile, const struct pp_filter *filter, bool *selection)
{
	pp_lock_waits_find_callers(profile);
	pp_deadlocks_find(profile);
	if (selection) {
		for (size_t i = 0; i < profile->threads->len; i++)
			pp_profile_thread(profile, i)->is_selected = selection[i];
		g_free(selection);
		if (profile->options.wants_locks)
			choose_waits(profile, filter);
		pp_charges_find(profile);
		if (profile->measure == &pp_measure_contention)
			weigh_by_contention(profile);
		drop_unselected(profile);
	}
	g_array_set_size(profile->locks->holds, 0);
}
