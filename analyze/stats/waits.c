#include "analyze/stats/waits.h"

#include <elf.h>

#include "analyze/locks/wait_functions.h"

static uint32_t module_of(const struct pp_profile *profile, uint32_t stack)
{
	return pp_profile_leaf_function(profile, stack)->module;
}

/* The frame by which the thread entered the leaf's module, or a libc that is linked statically. */
static uint32_t find_entry(const struct pp_profile *profile, struct pp_wait_functions *functions,
			   uint32_t leaf)
{
	const struct pp_stacks *stacks = &profile->stacks;
	uint32_t entry = leaf;

	while (pp_stacks_parent(stacks, entry) != PP_EMPTY_STACK &&
	       module_of(profile, pp_stacks_parent(stacks, entry)) == module_of(profile, leaf))
		entry = pp_stacks_parent(stacks, entry);
	if (pp_stacks_parent(stacks, entry) != PP_EMPTY_STACK &&
	    module_of(profile, pp_stacks_parent(stacks, entry)) != PP_NONE)
		return entry;
	for (entry = leaf; pp_leaf_is_libc(functions, entry) &&
			   pp_leaf_is_libc(functions, pp_stacks_parent(stacks, entry));)
		entry = pp_stacks_parent(stacks, entry);
	return entry;
}

static struct pp_wait_site describe(const struct pp_profile *profile,
				    struct pp_wait_functions *functions,
				    const struct pp_sample *sample)
{
	const struct pp_stacks *stacks = &profile->stacks;
	uint32_t entry = find_entry(profile, functions, pp_profile_whole_stack(profile, sample));
	uint32_t caller = pp_stacks_parent(stacks, entry);
	uint32_t own = pp_own_caller(functions, caller);

	if (own != PP_EMPTY_STACK && module_of(profile, own) != PP_NONE)
		caller = own;
	/* `syscall` says nothing of a wait, and the outermost of its wrappers does. */
	if (g_str_equal(pp_profile_leaf_function(profile, entry)->name, "syscall"))
		while (pp_stacks_parent(stacks, entry) != caller)
			entry = pp_stacks_parent(stacks, entry);
	caller = pp_profile_kept_stack(profile, caller);

	const struct pp_image *image = pp_profile_thread(profile, sample->thread)->image;
	bool has_syscall = sample->flags & PP_SAMPLE_HAS_SYSCALL;

	return (struct pp_wait_site){
		.syscall = has_syscall ? sample->syscall : PP_NONE,
		.machine = has_syscall ? image->machine : EM_NONE,
		.function = pp_profile_leaf(profile, entry)->function,
		.caller = caller == PP_EMPTY_STACK ? PP_NONE
						   : pp_profile_leaf(profile, caller)->function,
	};
}

static int compare_keys(const void *one_entry, const void *other_entry, G_GNUC_UNUSED void *context)
{
	const struct pp_wait_site *one = one_entry, *other = other_entry;
	int order = PP_COMPARE(one->function, other->function);

	order = order ?: PP_COMPARE(one->caller, other->caller);
	order = order ?: PP_COMPARE(one->syscall, other->syscall);
	return order ?: PP_COMPARE(one->machine, other->machine);
}

static int compare_weights(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_wait_site *)other)->amount.weight,
			  ((const struct pp_wait_site *)one)->amount.weight);
}

GArray *pp_waits_find(const struct pp_profile *profile)
{
	g_autoptr(GTree) known = g_tree_new_full(compare_keys, NULL, g_free, NULL);
	g_autoptr(pp_wait_functions) functions = pp_wait_functions_create(profile);
	GArray *waits = g_array_new(false, false, sizeof(struct pp_wait_site));

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		if (sample->activity != PP_BLOCKED)
			continue;
		struct pp_wait_site key = describe(profile, functions, sample),
				    *wait = g_tree_lookup(known, &key);

		if (!wait) {
			wait = g_memdup2(&key, sizeof(key));
			g_tree_insert(known, wait, wait);
		}
		pp_amount_add(&wait->amount, pp_amount_of(sample));
	}
	for (GTreeNode *node = g_tree_node_first(known); node; node = g_tree_node_next(node))
		g_array_append_vals(waits, g_tree_node_key(node), 1);
	g_array_sort(waits, compare_weights);
	return waits;
}
