/*
 * An image's samples are named in time order. What an address or a stack resolves to is cached
 * until the first time at which the code at any address named so far changes.
 */
#include "analyze/passes/naming.h"

#include <string.h>

#include "analyze/model/address_map.h"
#include "analyze/passes/symbol_cache.h"
#include "analyze/runtimes/jit_frames.h"
#include "analyze/store/carried.h"
#include "analyze/store/places.h"
#include "format/hash.h"

/* The frames at one address, inlined ones too: a range of the namer's `frames`. */
struct named_address {
	uint64_t until_ns;
	uint32_t first, count;
	/* For native code; otherwise the place has no binary. */
	struct pp_code_place place;
	uint32_t function; /* the out-of-line one */
	uint32_t
		last_callee; /* one more than a function that it was found to call with no detour */
};

/* What goes between a call and the next frame's function, and what takes the place of that. */
struct named_call {
	uint32_t first, count; /* the frames of tail callers, in the namer's `frames` */
	uint32_t meant;	       /* which of several folded functions the callee is, or PP_NONE */
};

struct sample_namer {
	struct pp_profile *profile;
	const struct pp_load_options *options;
	GArray *frames;	      /* uint32_t */
	GHashTable *modules;  /* binary to one more than its module */
	GPtrArray *addresses; /* by native module: struct named_address, by address in the file */
	GHashTable *calls;    /* struct named_call or NULL, by call_key */
	struct pp_jit_namer *jit;
	uint64_t samples_done, samples_in_all;

	/* For the current image. */
	const struct pp_image *image;
	struct pp_address_map *mappings, *code;
	struct named_address *by_raw_frame; /* by raw frame */
	uint32_t *mapping_modules;	    /* one more than the module, or 0 */
	struct pp_stack_mapper *mapper;	    /* the one that is at work */
	uint64_t now_ns, until_ns;
};

static uint32_t add_module(struct sample_namer *namer, const struct pp_profile_module *module)
{
	g_ptr_array_set_size(namer->addresses, namer->profile->modules->len);
	g_ptr_array_add(namer->addresses, g_hash_table_new_full(NULL, NULL, NULL, g_free));
	return g_array_append_vals(namer->profile->modules, module, 1)->len;
}

static void free_addresses(void *table)
{
	if (table)
		g_hash_table_unref(table);
}

static uint32_t native_module(struct sample_namer *namer, const struct pp_mapping *mapping)
{
	const struct pp_mapping *first = (const void *)namer->image->mappings->data;
	uint32_t *known = &namer->mapping_modules[mapping - first];

	if (*known)
		return *known - 1;
	struct pp_module_record recorded = pp_mapping_module(mapping);
	struct pp_binary *binary = pp_symbolizer_binary(namer->profile->symbolizer, &recorded,
							pp_image_author(namer->image));

	*known = GPOINTER_TO_UINT(g_hash_table_lookup(namer->modules, binary));
	if (!*known) {
		struct pp_profile_module module = {
			.path = pp_binary_path(binary),
			.name = pp_binary_name(binary),
			.build_id = pp_binary_build_id(binary),
			.binary = binary,
			.start_svma = mapping->span.start_avma - mapping->bias,
			.end_svma = mapping->span.end_avma - mapping->bias,
			.built_ns = mapping->file.size ? mapping->file.time_ns : 0,
			.is_preprof = mapping->is_preprof,
		};

		*known = add_module(namer, &module);
		g_hash_table_insert(namer->modules, binary, GUINT_TO_POINTER(*known));
	}
	return *known - 1;
}

static struct named_address add_frame(struct sample_namer *namer,
				      const struct pp_function *function, struct pp_frame frame)
{
	if (namer->options->functions_only && function->kind != PP_FUNCTION_ANNOTATION)
		frame = (struct pp_frame){ .is_inlined = frame.is_inlined,
					   .is_tail_caller = frame.is_tail_caller,
					   .is_folded = frame.is_folded };
	frame.function = pp_profile_add_function(namer->profile, function);
	uint32_t index = pp_profile_add_frame(namer->profile, &frame);

	g_array_append_val(namer->frames, index);
	return (struct named_address){ .first = namer->frames->len - 1, .count = 1 };
}

static struct pp_function native_function(const struct sample_namer *namer, uint32_t module,
					  const struct pp_source_frame *source)
{
	bool is_preprof = pp_profile_module(namer->profile, module)->is_preprof;

	return (struct pp_function){
		.name = source->function,
		.definition = source->definition,
		.file = source->file,
		.module = module,
		.kind = PP_FUNCTION_NATIVE,
		.hiding = is_preprof ? PP_HIDDEN_UNLESS_LEAF : PP_SHOWN,
		.is_unnamed = !source->named,
	};
}

static void add_native_frame(struct sample_namer *namer, uint32_t module, uint64_t svma,
			     const struct pp_source_frame *source, bool is_tail_caller)
{
	struct pp_function function = native_function(namer, module, source);

	add_frame(namer, &function,
		  (struct pp_frame){ .address = svma,
				     .file = source->file,
				     .line = source->line,
				     .is_inlined = source->inlined,
				     .is_tail_caller = is_tail_caller,
				     .is_folded = source->folded });
}

static const struct pp_frame *frame_at(const struct sample_namer *namer, uint32_t index)
{
	return pp_profile_frame(namer->profile, g_array_index(namer->frames, uint32_t, index));
}

static struct named_address name_native(struct sample_namer *namer,
					const struct pp_mapping *mapping, uint64_t avma)
{
	uint32_t module = native_module(namer, mapping);
	uint64_t svma = avma - mapping->bias;
	GHashTable *addresses = namer->addresses->pdata[module];
	const struct named_address *known = g_hash_table_lookup(addresses, GSIZE_TO_POINTER(svma));

	if (known)
		return *known;
	const struct pp_source_frame *sources;
	struct pp_binary *binary = pp_profile_module(namer->profile, module)->binary;
	struct named_address named = { .first = namer->frames->len, .place = { binary, svma } };

	named.count = pp_binary_lookup(binary, svma, &sources);
	for (size_t i = 0; i < named.count; i++)
		add_native_frame(namer, module, svma, &sources[i], false);
	named.function = frame_at(namer, named.first)->function;
	g_hash_table_insert(addresses, GSIZE_TO_POINTER(svma), g_memdup2(&named, sizeof(named)));
	return named;
}

static struct named_address name_code(struct sample_namer *namer, const struct pp_code *code,
				      uint64_t avma)
{
	uint32_t first = namer->frames->len;

	pp_jit_namer_name(namer->jit, code, avma, namer->frames);
	return (struct named_address){ .first = first, .count = namer->frames->len - first };
}

static struct named_address name_interpreted(struct sample_namer *namer, uint64_t annotation)
{
	pp_jit_namer_name_interpreted(namer->jit, namer->image, annotation, namer->frames);
	return (struct named_address){ .first = namer->frames->len - 1, .count = 1 };
}

static struct named_address name_address(struct sample_namer *namer, uint64_t avma,
					 uint64_t *until_ns)
{
	struct pp_function other = { .name = "[annotation]",
				     .module = PP_NONE,
				     .kind = PP_FUNCTION_ANNOTATION };

	// With --physical an awaiter stays an annotation, and goes as they all do.
	if (pp_is_interpreted_frame(avma) ||
	    (pp_annotation_kind(avma) == PP_ANNOTATION_AWAITER && !namer->options->physical))
		return name_interpreted(namer, avma);
	if (avma >> PP_FRAME_KIND_SHIFT == 0) {
		const struct pp_code *code =
			pp_address_map_find(namer->code, avma, namer->now_ns, until_ns);

		if (code)
			return name_code(namer, code, avma);
		const struct pp_mapping *mapping =
			pp_address_map_find(namer->mappings, avma, namer->now_ns, until_ns);

		if (mapping)
			return name_native(namer, mapping, avma);
		other.name = "[unknown]";
		other.kind = PP_FUNCTION_SYNTHETIC;
		other.is_unnamed = true;
	}
	return add_frame(namer, &other, (struct pp_frame){ .address = avma });
}

static uint32_t module_of(const struct sample_namer *namer, const struct pp_binary *binary)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(namer->modules, binary)) - 1;
}

static struct pp_source_frame source_of(struct pp_meant_function meant)
{
	return (struct pp_source_frame){ .function = meant.name,
					 .definition = meant.definition,
					 .named = true,
					 .folded = true };
}

static void add_tail_caller(struct sample_namer *namer, const struct pp_tail_caller *caller)
{
	const struct pp_source_frame *sources;
	size_t count = pp_binary_lookup(caller->place.binary, caller->place.svma, &sources);

	for (size_t i = 0; i < (caller->is_at_jump ? count : 1); i++) {
		struct pp_source_frame source =
			caller->meant.name ? source_of(caller->meant) : sources[i];

		source.line = caller->is_at_jump ? source.line : 0;
		add_native_frame(namer, module_of(namer, caller->place.binary), caller->place.svma,
				 &source, true);
	}
}

static void *call_key(const struct named_address *caller, const struct named_address *callee)
{
	return GSIZE_TO_POINTER((uint64_t)caller->first << 32 | callee->function);
}

static guint hash_call_key(const void *key)
{
	return pp_hash_pair((uintptr_t)key, 0) >> 32;
}

/* NULL for a call that has nothing to add, as most have. */
static const struct named_call *name_call(struct sample_namer *namer,
					  const struct named_address *caller,
					  const struct named_address *callee)
{
	struct named_call call = { .first = namer->frames->len, .meant = PP_NONE };
	struct pp_call_path path;
	void *known = NULL;

	if (g_hash_table_lookup_extended(namer->calls, call_key(caller, callee), NULL, &known))
		return known;
	pp_call_path_find(caller->place, callee->place, &path);
	for (size_t i = 0; i < path.count; i++)
		add_tail_caller(namer, &path.tail_callers[i]);
	call.count = namer->frames->len - call.first;
	if (path.callee.name) {
		struct pp_source_frame source = source_of(path.callee);
		struct pp_function function =
			native_function(namer, module_of(namer, callee->place.binary), &source);

		call.meant = pp_profile_add_function(namer->profile, &function);
	}
	if (call.count > 0 || call.meant != PP_NONE)
		known = g_memdup2(&call, sizeof(call));
	g_hash_table_insert(namer->calls, call_key(caller, callee), known);
	return known;
}

/* The call that led to `callee` in the stack that is being mapped, if it has anything to add. */
static const struct named_call *call_of(struct sample_namer *namer,
					const struct named_address *callee)
{
	uint32_t parent = pp_stack_mapper_old_parent(namer->mapper);

	if (parent == PP_EMPTY_STACK || !callee->place.binary)
		return NULL;
	struct named_address *caller =
		&namer->by_raw_frame[pp_stacks_frame(&namer->image->stacks, parent)];

	if (!caller->place.binary || caller->last_callee == callee->function + 1)
		return NULL;
	const struct named_call *call = name_call(namer, caller, callee);

	if (!call)
		caller->last_callee = callee->function + 1;
	return call;
}

static uint32_t push_frames(struct sample_namer *namer, uint32_t stack, uint32_t first,
			    uint32_t count)
{
	for (size_t i = first; i < first + count; i++)
		stack = pp_stacks_push(&namer->profile->stacks, stack,
				       g_array_index(namer->frames, uint32_t, i));
	return stack;
}

static uint32_t push_named(uint32_t stack, uint32_t raw_frame, void *context)
{
	struct sample_namer *namer = context;
	struct named_address *named = &namer->by_raw_frame[raw_frame];

	if (namer->now_ns >= named->until_ns) {
		uint64_t until_ns = PP_FOREVER;

		*named = name_address(namer, pp_image_address(namer->image, raw_frame), &until_ns);
		named->until_ns = until_ns;
	}
	namer->until_ns = MIN(namer->until_ns, named->until_ns);

	const struct named_call *call = call_of(namer, named);

	if (call)
		stack = push_frames(namer, stack, call->first, call->count);
	if (!call || call->meant == PP_NONE)
		return push_frames(namer, stack, named->first, named->count);
	struct pp_frame frame = *frame_at(namer, named->first);

	frame.function = call->meant;
	return pp_stacks_push(&namer->profile->stacks, stack,
			      pp_profile_add_frame(namer->profile, &frame));
}

static uint32_t push_label(struct pp_profile *profile, uint32_t stack, const char *name)
{
	return pp_stacks_push(&profile->stacks, stack, pp_profile_add_label(profile, name));
}

/* Name `samples`, which are the image's or a copy, in place, and drop those that are not wanted. */
static void name_samples(struct sample_namer *namer, GArray *samples, uint32_t first_thread)
{
	struct pp_profile *profile = namer->profile;
	const struct pp_image *image = namer->image;
	g_autoptr(pp_stack_mapper) whole =
		pp_stack_mapper_create(&image->stacks, push_named, namer);
	g_autoptr(pp_stack_mapper) cut = pp_stack_mapper_create(&image->stacks, push_named, namer);
	uint32_t truncated = push_label(profile, PP_EMPTY_STACK, "[truncated]");
	uint32_t unseen = push_label(profile, truncated, "[not sampled]");
	uint32_t unplaced = push_label(profile, PP_EMPTY_STACK, "[waiting for a CPU]");
	size_t count = 0;

	namer->until_ns = 0;
	for (size_t i = 0; i < samples->len; i++) {
		struct pp_sample sample = g_array_index(samples, struct pp_sample, i);

		if (namer->options->progress && namer->samples_done++ % 256 == 0)
			namer->options->progress("naming", namer->samples_done,
						 namer->samples_in_all);
		sample.thread += first_thread;
		if (!pp_profile_thread(profile, sample.thread)->is_selected)
			continue;
		namer->now_ns = sample.time_ns;
		if (namer->now_ns >= namer->until_ns) {
			pp_stack_mapper_restart(whole, PP_EMPTY_STACK);
			pp_stack_mapper_restart(cut, truncated);
			namer->until_ns = PP_FOREVER;
		}
		namer->mapper = sample.stop == PP_STOP_ROOT ? whole : cut;
		if (sample.stack == PP_EMPTY_STACK)
			sample.stack = pp_sample_is_unplaced(&sample) ? unplaced : unseen;
		else
			sample.stack = pp_stack_mapper_map(namer->mapper, sample.stack);
		sample.time_ns = pp_image_time_of_day(image, sample.time_ns);
		g_array_index(samples, struct pp_sample, count++) = sample;
	}
	g_array_set_size(samples, count);
}

static void take_samples(struct sample_namer *namer, struct pp_image *image, uint32_t first_thread)
{
	struct pp_profile *profile = namer->profile;
	const struct pp_measure *measure = profile->measure;
	bool frees_raw =
		namer->options->frees_raw && !(namer->options->all_measures && image->heap);
	GArray *samples = measure->samples_of ? measure->samples_of(profile, image)
			  : frees_raw	      ? g_array_ref(image->samples)
					      : g_array_copy(image->samples);

	name_samples(namer, samples, first_thread);
	if (frees_raw) {
		g_array_unref(image->samples);
		image->samples = g_array_new(false, false, sizeof(struct pp_sample));
		pp_stacks_clear(&image->stacks);
		pp_stacks_init(&image->stacks);
	}
	if (profile->samples->len == 0) {
		g_array_unref(profile->samples);
		profile->samples = samples;
	} else {
		g_array_append_vals(profile->samples, samples->data, samples->len);
		g_array_unref(samples);
	}
}

static void name_image(struct sample_namer *namer, struct pp_image *image, uint32_t first_thread)
{
	namer->image = image;
	namer->mappings = pp_address_map_create(image->mappings);
	namer->code = pp_address_map_create(image->code);
	namer->by_raw_frame = g_new0(struct named_address, image->addresses->len);
	namer->mapping_modules = g_new0(uint32_t, image->mappings->len);
	take_samples(namer, image, first_thread);
	pp_address_map_destroy(namer->mappings);
	pp_address_map_destroy(namer->code);
	g_free(namer->by_raw_frame);
	g_free(namer->mapping_modules);
}

static void report_symbol_progress(void *context, const char *action, const char *binary_name)
{
	g_autofree char *step = g_strdup_printf("%s %s", action, binary_name);

	((pp_progress *)context)(step, 0, 0);
}

static void create_symbolizer(struct pp_profile *profile, const struct pp_load_options *options)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new();

	for (char **folder = options->symbol_folders; folder && *folder; folder++)
		g_ptr_array_add(folders, *folder);
	g_ptr_array_extend(folders, profile->recording->symbol_folders, NULL, NULL);
	g_ptr_array_add(folders, NULL);
	profile->symbolizer = pp_symbol_cache_open(
		options->symbol_cache,
		&(struct pp_symbolizer_options){
			.symbol_folders = (const char *const *)folders->pdata,
			.sysroot = options->sysroot,
			.lines = !options->functions_only,
			.progress = options->progress ? report_symbol_progress : NULL,
			.context = options->progress,
		});
	pp_places_offer(profile->recording, profile->symbolizer);
	pp_carried_offer(profile->recording, profile->symbolizer);
}

void pp_name_samples(struct pp_profile *profile, const struct pp_load_options *options)
{
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(free_addresses);
	g_autoptr(GHashTable) calls = g_hash_table_new_full(hash_call_key, NULL, NULL, g_free);
	g_autoptr(pp_jit_namer) jit = pp_jit_namer_create(profile, !options->functions_only);
	struct sample_namer namer = { .profile = profile,
				      .jit = jit,
				      .options = options,
				      .frames = frames,
				      .modules = modules,
				      .calls = calls,
				      .addresses = addresses };
	const GPtrArray *images = profile->recording->images;

	if (!profile->symbolizer)
		create_symbolizer(profile, options);
	for (size_t i = 0; i < images->len; i++)
		namer.samples_in_all += ((struct pp_image *)images->pdata[i])->samples->len;
	for (size_t thread = 0; thread < profile->threads->len;) {
		const struct pp_image *image = pp_profile_thread(profile, thread)->image;

		name_image(&namer, (struct pp_image *)image, thread);
		thread += image->threads->len;
	}
	for (size_t i = 0; i < profile->modules->len; i++) {
		struct pp_profile_module *module = pp_profile_module(profile, i);

		if (module->binary)
			module->symbols = pp_binary_status(module->binary);
	}
	pp_symbol_cache_note_use(options->symbol_cache, g_hash_table_size(modules));
	pp_samples_sort(profile->samples);
}
