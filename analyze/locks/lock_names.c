#include "analyze/locks/lock_names.h"

#include <inttypes.h>

#include "analyze/store/places.h"

const struct pp_mapping *pp_lock_mapping(const struct pp_contended_lock *lock)
{
	const GArray *mappings = lock->image->mappings;
	uint64_t time_ns = lock->seen_ns - lock->image->clock_offset_ns;

	for (size_t i = 0; i < mappings->len; i++) {
		const struct pp_mapping *mapping = &g_array_index(mappings, struct pp_mapping, i);

		if (lock->avma >= mapping->span.start_avma && lock->avma < mapping->span.end_avma &&
		    time_ns < mapping->span.until_ns &&
		    (mapping->span.is_late || time_ns >= mapping->span.from_ns))
			return mapping;
	}
	return NULL;
}

static const char *find_variable(const struct pp_profile *profile,
				 const struct pp_contended_lock *lock)
{
	const struct pp_mapping *mapping = pp_lock_mapping(lock);

	if (lock->kind == PP_LOCK_GIL)
		return "GIL";
	if (!mapping)
		return NULL;
	struct pp_module_record module = pp_mapping_module(mapping);
	struct pp_binary *binary =
		pp_symbolizer_binary(profile->symbolizer, &module, pp_image_author(lock->image));

	return pp_binary_lock_variable(binary, lock->avma - mapping->bias);
}

const char *pp_lock_variable(const struct pp_profile *profile, const struct pp_contended_lock *lock)
{
	if (!lock->name)
		((struct pp_contended_lock *)lock)->name = find_variable(profile, lock) ?: "";
	return *lock->name ? lock->name : NULL;
}

char *pp_lock_label(const struct pp_profile *profile, const struct pp_contended_lock *lock,
		    bool has_address)
{
	if (pp_lock_variable(profile, lock))
		return g_strdup(lock->name);
	GString *label = g_string_new(pp_lock_kind_name(lock->kind));

	if (has_address && lock->avma)
		g_string_append_printf(label, " at 0x%" PRIx64, lock->avma);
	if (lock->site != PP_NONE)
		g_string_append_printf(label, " in %s",
				       pp_profile_function(profile, lock->site)->name);
	return g_string_free(label, false);
}

char *pp_thread_label(const struct pp_profile *profile, uint32_t index)
{
	const struct pp_profile_thread *thread = pp_profile_thread(profile, index);

	return g_strdup_printf("%s (%u)", *thread->name ? thread->name : "thread", thread->tid);
}

char *pp_waiting_object(const struct pp_profile *profile, const struct pp_waiting *wait)
{
	struct pp_contended_lock lock = *pp_locks_lock(profile->locks, wait->lock);
	g_autofree char *holder = wait->holder != PP_NONE
					  ? pp_thread_label(profile, wait->holder)
					  : g_strdup_printf("thread %u", wait->holder_tid);

	if (lock.kind == PP_LOCK_JOIN)
		return g_strdup_printf("the end of %s", wait->holder_tid ? holder : "a thread");
	/* Whoever shows a wait says where it is. */
	lock.site = PP_NONE;

	g_autofree char *label = pp_lock_label(profile, &lock, true);
	g_autofree char *name = g_strconcat(*lock.name ? "" : "the ", label, NULL);

	if (wait->holding == PP_HELD_BY_UNKNOWN)
		return g_strdup_printf("%s, whose holder is unknown", name);
	if (wait->holding == PP_HELD_BY_READERS)
		return g_strdup_printf("%s, held by readers", name);
	if (wait->holding == PP_HELD_BY_ENDED)
		return g_strdup_printf("%s, held by %s, which %s", name, holder,
				       wait->holder == PP_NONE && lock.image->is_fork
					       ? "has ended or was left behind by fork"
					       : "has ended");
	return g_strdup_printf("%s, held by %s", name,
			       wait->holder == wait->thread ? "itself" : holder);
}
