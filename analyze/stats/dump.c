#include "analyze/stats/dump.h"

#include <stdlib.h>
#include <string.h>

static void thread_clear(void *thread)
{
	g_free(((struct pp_dump_thread *)thread)->name);
}

struct pp_dump *pp_dump_create(uint32_t pid)
{
	struct pp_dump dump = {
		.pid = pid,
		.name = g_strdup(""),
		.threads = g_array_new(false, false, sizeof(struct pp_dump_thread)),
		.profiles = g_ptr_array_new_with_free_func((GDestroyNotify)pp_profile_destroy),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};

	g_array_set_clear_func(dump.threads, thread_clear);
	return g_memdup2(&dump, sizeof(dump));
}

void pp_dump_destroy(struct pp_dump *dump)
{
	g_free(dump->name);
	g_array_unref(dump->threads);
	g_ptr_array_unref(dump->profiles);
	g_ptr_array_unref(dump->notes);
	g_free(dump);
}

/* What follows `key` on its line, to be freed. */
static char *field_of(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? g_strndup(line + strlen(key), strcspn(line + strlen(key), "\n"))
		    : g_strdup("");
}

void pp_dump_add_thread(struct pp_dump *dump, uint32_t tid, const char *status)
{
	g_autofree char *name = field_of(status, "Name:\t");
	g_autofree char *state = field_of(status, "\nState:\t");
	g_autofree char *ids = field_of(status, "\nNSpid:");
	const char *own = strrchr(ids, '\t');
	// The kernel escapes a backslash and a line break in a name, as C does.
	struct pp_dump_thread thread = { .tid = tid,
					 .own_tid = own ? strtoul(own, NULL, 10) : tid,
					 .name = g_strcompress(name),
					 .kernel_state = *state };
	size_t place = dump->threads->len;

	while (place > 0 && pp_dump_thread(dump, place - 1)->tid > tid)
		place--;
	g_array_insert_val(dump->threads, place, thread);
	if (tid == dump->pid) {
		g_free(dump->name);
		dump->name = g_strdup(thread.name);
	}
}

bool pp_dump_has_stack(const struct pp_dump_thread *thread)
{
	return thread->sample && thread->sample->stop != PP_STOP_UNSEEN;
}

void pp_dump_add_profile(struct pp_dump *dump, struct pp_profile *profile, bool has_own_tids)
{
	g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);

	g_ptr_array_add(dump->profiles, profile);
	for (size_t i = 0; i < dump->threads->len; i++) {
		struct pp_dump_thread *thread = pp_dump_thread(dump, i);

		g_hash_table_insert(by_tid,
				    GUINT_TO_POINTER(has_own_tids ? thread->own_tid : thread->tid),
				    thread);
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		const struct pp_profile_thread *sampled =
			pp_profile_thread(profile, sample->thread);
		struct pp_dump_thread *thread =
			g_hash_table_lookup(by_tid, GUINT_TO_POINTER(sampled->tid));

		if (!thread || (sample->stop == PP_STOP_UNSEEN && pp_dump_has_stack(thread)))
			continue;
		thread->profile = profile;
		thread->sample = sample;
		// A runtime may know more of a name than the 15 bytes that the kernel keeps.
		if (strlen(sampled->name) > strlen(thread->name) &&
		    g_str_has_prefix(sampled->name, thread->name)) {
			g_free(thread->name);
			thread->name = g_strdup(sampled->name);
		}
	}
}

static bool has_ended(const struct pp_dump_thread *thread)
{
	return thread->kernel_state == 'Z' || thread->kernel_state == 'X';
}

static bool has_whole_stack(const struct pp_dump_thread *thread)
{
	if (!thread->sample || thread->sample->stop != PP_STOP_ROOT)
		return false;
	for (uint32_t stack = pp_profile_whole_stack(thread->profile, thread->sample);
	     stack != PP_EMPTY_STACK; stack = pp_stacks_parent(&thread->profile->stacks, stack)) {
		const struct pp_function *function =
			pp_profile_leaf_function(thread->profile, stack);

		if (function->is_unread || (function->is_unnamed && function->module == PP_NONE))
			return false;
	}
	return true;
}

bool pp_dump_is_whole(const struct pp_dump *dump)
{
	for (size_t i = 0; i < dump->threads->len; i++)
		if (!has_ended(pp_dump_thread(dump, i)) &&
		    !has_whole_stack(pp_dump_thread(dump, i)))
			return false;
	return true;
}

const char *pp_dump_state(const struct pp_dump_thread *thread)
{
	if (has_ended(thread))
		return "ended";
	if (thread->kernel_state == 'T' || thread->kernel_state == 't')
		return "stopped";
	if (thread->sample && thread->sample->activity != PP_ACTIVITY_UNKNOWN)
		return pp_activity_name(thread->sample->activity);
	if (thread->kernel_state == 'R')
		return pp_activity_name(PP_RUNNING);
	return pp_activity_name(thread->kernel_state ? PP_BLOCKED : PP_ACTIVITY_UNKNOWN);
}
