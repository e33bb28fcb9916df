#include "analyze/passes/reshape.h"

struct stack_rewrite {
	const struct pp_profile *profile;
	struct pp_stacks stacks;
	uint8_t *hiding; /* enum pp_hiding, by frame; or NULL */
};

static uint32_t push_unless_hidden(uint32_t parent, uint32_t frame, void *context)
{
	struct stack_rewrite *rewrite = context;

	if (rewrite->hiding && rewrite->hiding[frame] != PP_SHOWN)
		return parent;
	return pp_stacks_push(&rewrite->stacks, parent, frame);
}

static void begin(struct stack_rewrite *rewrite, struct pp_profile *profile, uint8_t *hiding)
{
	*rewrite = (struct stack_rewrite){ .profile = profile, .hiding = hiding };
	pp_stacks_trim(&profile->stacks);
	pp_stacks_init(&rewrite->stacks);
}

static void finish(struct stack_rewrite *rewrite, struct pp_profile *profile)
{
	pp_stacks_clear(&profile->stacks);
	profile->stacks = rewrite->stacks;
}

/* `leaves` is scratch space. A stack of nothing but hidden frames keeps its innermost. */
static uint32_t hide_in_stack(struct stack_rewrite *rewrite, struct pp_stack_mapper *mapper,
			      uint32_t stack, GArray *leaves)
{
	const struct pp_stacks *stacks = &rewrite->profile->stacks;
	uint32_t innermost = PP_NONE;

	g_array_set_size(leaves, 0);
	for (; stack != PP_EMPTY_STACK; stack = pp_stacks_parent(stacks, stack)) {
		uint32_t frame = pp_stacks_frame(stacks, stack);
		uint32_t function = pp_profile_frame(rewrite->profile, frame)->function;

		if (pp_profile_function(rewrite->profile, function)->kind == PP_FUNCTION_ANNOTATION)
			continue;
		innermost = innermost == PP_NONE ? frame : innermost;
		if (rewrite->hiding[frame] != PP_HIDDEN_UNLESS_LEAF)
			break;
		g_array_append_val(leaves, frame);
	}
	uint32_t result = pp_stack_mapper_map(mapper, stack);

	for (size_t i = leaves->len; i-- > 0;)
		result = pp_stacks_push(&rewrite->stacks, result,
					g_array_index(leaves, uint32_t, i));
	if (result == PP_EMPTY_STACK && innermost != PP_NONE)
		result = pp_stacks_push(&rewrite->stacks, result, innermost);
	return result;
}

void pp_hide_frames(struct pp_profile *profile, bool show_hidden)
{
	uint32_t unknown = pp_profile_add_label(profile, "[not sampled]");
	g_autofree uint8_t *hiding = g_new(uint8_t, profile->frames->len);
	bool hides_any = false;

	for (size_t i = 0; i < profile->frames->len; i++) {
		const struct pp_function *function =
			pp_profile_function(profile, pp_profile_frame(profile, i)->function);

		hiding[i] = show_hidden ? PP_SHOWN : function->hiding;
		if (function->kind == PP_FUNCTION_ANNOTATION)
			hiding[i] = PP_HIDDEN;
		hides_any |= hiding[i] != PP_SHOWN;
	}
	if (!hides_any)
		return;
	struct stack_rewrite rewrite;
	g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(pp_stack_mapper) mapper =
		pp_stack_mapper_create(&profile->stacks, push_unless_hidden, &rewrite);

	begin(&rewrite, profile, hiding);
	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample *sample = pp_profile_sample(profile, i);

		sample->stack = hide_in_stack(&rewrite, mapper, sample->stack, leaves);
		if (sample->stack == PP_EMPTY_STACK)
			sample->stack = pp_stacks_push(&rewrite.stacks, PP_EMPTY_STACK, unknown);
	}
	finish(&rewrite, profile);
}

static uint32_t push_group(struct pp_profile *profile, struct pp_stacks *stacks, uint32_t parent,
			   const char *name, const char *kind, uint32_t id)
{
	g_autofree char *label = g_strdup_printf("%s (%u)", *name ? name : kind, id);

	return pp_stacks_push(stacks, parent, pp_profile_add_label(profile, label));
}

void pp_group_stacks(struct pp_profile *profile, bool by_process, bool by_thread)
{
	if (!by_process && !by_thread)
		return;
	g_autoptr(GPtrArray) threads = pp_samples_by_thread(profile);
	struct stack_rewrite rewrite;
	g_autoptr(pp_stack_mapper) mapper =
		pp_stack_mapper_create(&profile->stacks, push_unless_hidden, &rewrite);

	begin(&rewrite, profile, NULL);
	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct pp_profile_thread *thread = pp_profile_thread(profile, i);
		const struct pp_profile_process *process =
			pp_profile_process(profile, thread->process);
		const GPtrArray *samples = threads->pdata[i];
		uint32_t root = PP_EMPTY_STACK;

		if (samples->len == 0)
			continue;
		if (by_process)
			root = push_group(profile, &rewrite.stacks, root, process->name, "process",
					  process->pid);
		if (by_thread)
			root = push_group(profile, &rewrite.stacks, root, thread->name, "thread",
					  thread->tid);
		pp_stack_mapper_restart(mapper, root);
		for (size_t j = 0; j < samples->len; j++) {
			struct pp_sample *sample = samples->pdata[j];

			sample->stack = pp_stack_mapper_map(mapper, sample->stack);
		}
	}
	finish(&rewrite, profile);
}
