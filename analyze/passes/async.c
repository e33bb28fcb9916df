#include "analyze/passes/async.h"

#include <string.h>

#include "analyze/passes/async_api.h"
#include "analyze/passes/async_awaiters.h"
#include "analyze/passes/async_dotnet.h"
#include "format/stream/records.h"

static uint8_t *find_roles(struct pp_profile *profile, bool hides)
{
	uint8_t *roles = g_new0(uint8_t, profile->functions->len + 1);

	for (size_t i = 0; i < profile->functions->len; i++) {
		struct pp_function *function = pp_profile_function(profile, i);

		if (function->kind == PP_FUNCTION_NATIVE || function->runtime == PP_RUNTIME_CORECLR)
			roles[i] = pp_async_role(function->name);
		if (roles[i] != PP_ASYNC_NONE && hides)
			function->hiding = PP_HIDDEN;
	}
	return roles;
}

static bool was_requested(const struct pp_image *image)
{
	struct pp_record record;

	for (size_t at = 0; pp_image_next_event(image, &at, &record);)
		if (record.type == PP_RECORD_ASYNC_REQUEST)
			return true;
	return false;
}

/* Whether more than a twentieth of the weight is in code that a scheduler resumed. */
static bool is_asynchronous(const struct pp_profile *profile, const uint8_t *roles)
{
	bool has_boundary = false;

	for (size_t i = 0; i < profile->functions->len; i++)
		has_boundary |= roles[i] > PP_ASYNC_PLUMBING;
	if (!has_boundary)
		return false;
	g_autofree bool *is_resumed = g_new0(bool, profile->stacks.count);
	uint64_t resumed = 0, all = 0;

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		is_resumed[stack] =
			is_resumed[pp_stacks_parent(&profile->stacks, stack)] ||
			roles[pp_profile_leaf(profile, stack)->function] > PP_ASYNC_PLUMBING;
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		all += sample->weight;
		resumed += is_resumed[sample->stack] ? sample->weight : 0;
	}
	return resumed > all / 20;
}

/* For each image that has a selected thread, its samples. */
static GHashTable *samples_by_image(const struct pp_profile *profile)
{
	GHashTable *by_image =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autofree GPtrArray **by_thread = g_new0(GPtrArray *, profile->threads->len + 1);

	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct pp_profile_thread *thread = pp_profile_thread(profile, i);

		if (thread->is_selected && !g_hash_table_contains(by_image, thread->image))
			g_hash_table_insert(by_image, (void *)thread->image, g_ptr_array_new());
		by_thread[i] = g_hash_table_lookup(by_image, thread->image);
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample *sample = pp_profile_sample(profile, i);

		g_ptr_array_add(by_thread[sample->thread], sample);
	}
	return by_image;
}

static size_t count_images_with_threads(const GPtrArray *images)
{
	size_t count = 0;

	for (size_t i = 0; i < images->len; i++)
		count += ((const struct pp_image *)images->pdata[i])->threads->len > 0;
	return count;
}

static void stitch_images(struct pp_profile *profile, const uint8_t *roles)
{
	g_autoptr(GHashTable) by_image = samples_by_image(profile);
	const GPtrArray *images = profile->recording->images;
	bool has_tasks = false, is_requested = false;
	// Stitching adds functions, which have no entry in `roles`.
	bool has_resumed_code = is_asynchronous(profile, roles);

	for (size_t i = 0; i < images->len; i++) {
		struct pp_async_image work = { profile, images->pdata[i],
					       g_hash_table_lookup(by_image, images->pdata[i]),
					       roles };

		is_requested = is_requested || was_requested(work.image);
		if (!work.samples)
			continue;
		has_tasks |= pp_async_stitch_api(&work);
		has_tasks |= pp_async_stitch_awaiters(&work);
		has_tasks |= pp_async_stitch_dotnet(&work);
	}
	// The tasks may be in a process that was left out.
	if (has_tasks || g_hash_table_size(by_image) < count_images_with_threads(images))
		return;
	if (is_requested)
		pp_profile_advise(profile,
				  "--async found no tasks, so all stacks are physical. It follows "
				  "those of .NET 10, of asyncio from Python 3.14 on, and of "
				  "programs that use preprof.h.");
	else if (has_resumed_code)
		pp_profile_advise(profile, "Resumed tasks are shown under the thread pool. To see "
					   "who awaits them, record with --async.");
}

/* For each function of a state machine, that of its method; PP_NONE for the rest. NULL if none. */
static uint32_t *find_methods(struct pp_profile *profile)
{
	size_t count = profile->functions->len;
	g_autofree uint32_t *methods = g_new(uint32_t, count + 1);
	bool has_any = false;

	for (size_t i = 0; i < count; i++) {
		struct pp_function function = *pp_profile_function(profile, i);
		g_autofree char *machine = NULL;
		g_autofree char *method = function.runtime == PP_RUNTIME_CORECLR
						  ? pp_state_machine_method(function.name, &machine)
						  : NULL;

		function.name = method;
		methods[i] = method ? pp_profile_add_function(profile, &function) : PP_NONE;
		has_any |= method != NULL;
	}
	return has_any ? g_steal_pointer(&methods) : NULL;
}

/*
 * C# compiles an async method to a stub, which starts its state machine through some plumbing. If
 * `callers` ends in the stub of `method`, returns the stub's own callers; else `callers`.
 */
static uint32_t skip_stub(const struct pp_profile *profile, uint32_t callers, const char *method)
{
	uint32_t stack = callers;

	for (; stack != PP_EMPTY_STACK; stack = pp_stacks_parent(&profile->stacks, stack)) {
		const struct pp_function *function = pp_profile_leaf_function(profile, stack);

		if (function->hiding != PP_SHOWN)
			continue;
		g_autofree char *bare = pp_without_generic_arguments(function->name);

		return g_str_equal(bare, method) ? pp_stacks_parent(&profile->stacks, stack)
						 : callers;
	}
	return callers;
}

static void rename_state_machines(struct pp_profile *profile, bool hides)
{
	g_autofree uint32_t *methods = find_methods(profile);

	if (!methods)
		return;
	uint32_t count = profile->stacks.count;
	g_autofree uint32_t *renamed = g_new0(uint32_t, count);

	for (uint32_t stack = 1; stack < count; stack++) {
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);
		struct pp_frame frame = *pp_profile_frame(profile, node.frame);

		frame.function = methods[frame.function];
		if (frame.function != PP_NONE) {
			const char *method = pp_profile_function(profile, frame.function)->name;

			node.frame = pp_profile_add_frame(profile, &frame);
			node.parent = hides ? skip_stub(profile, node.parent, method) : node.parent;
		}
		renamed[stack] = pp_stacks_push(&profile->stacks, renamed[node.parent], node.frame);
	}
	for (size_t i = 0; i < profile->samples->len; i++)
		pp_profile_sample(profile, i)->stack =
			renamed[pp_profile_sample(profile, i)->stack];
}

void pp_async_apply(struct pp_profile *profile, const struct pp_load_options *options)
{
	bool hides = !options->physical && !options->show_hidden;
	g_autofree uint8_t *roles = find_roles(profile, hides);

	if (!options->physical)
		stitch_images(profile, roles);
	rename_state_machines(profile, hides);
}
