#include "analyze/code/listing.h"

#include "format/hash.h"

/* In a long block, an instruction with one part in this many is shown among its neighbours. */
enum { HOT_SHARE = 200, NEIGHBOURS = 4 };

struct pp_lister {
	const struct pp_profile *profile;
	struct pp_code_namer *namer;
	struct pp_cost *costs; /* by frame */
	/* A list for each function, of its frames that have samples. PP_NONE ends it. */
	uint32_t *first_frames, *next_frames;
	GStringChunk *texts;
};

struct pp_lister *pp_lister_create(const struct pp_profile *profile)
{
	size_t count = profile->frames->len;
	g_autofree uint32_t *keys = g_new(uint32_t, count);

	for (size_t i = 0; i < count; i++)
		keys[i] = i;
	struct pp_lister lister = {
		.profile = profile,
		.namer = pp_code_namer_create(profile),
		.costs = pp_totals_by_key(profile, NULL, keys, count),
		.first_frames = g_new(uint32_t, profile->functions->len),
		.next_frames = g_new(uint32_t, count),
		.texts = g_string_chunk_new(1 << 16),
	};

	for (size_t i = 0; i < profile->functions->len; i++)
		lister.first_frames[i] = PP_NONE;
	for (size_t i = count; i-- > 0;) {
		uint32_t *first = &lister.first_frames[pp_profile_frame(profile, i)->function];

		lister.next_frames[i] = *first;
		if (lister.costs[i].total.samples > 0)
			*first = i;
	}
	return g_memdup2(&lister, sizeof(lister));
}

void pp_lister_destroy(struct pp_lister *lister)
{
	pp_code_namer_destroy(lister->namer);
	g_string_chunk_free(lister->texts);
	g_free(lister->costs);
	g_free(lister->first_frames);
	g_free(lister->next_frames);
	g_free(lister);
}

static void listing_destroy(void *pointer)
{
	struct pp_listing *listing = pointer;

	g_array_unref(listing->frames);
	g_array_unref(listing->instructions);
	g_free(listing);
}

static guint hash_block(const void *key)
{
	const struct pp_listing *listing = key;

	return pp_hash_pair(listing->start, listing->end) >> 32;
}

/* A forked process has its parent's JIT code, and so the same block. */
static gboolean equal_blocks(const void *one_key, const void *other_key)
{
	const struct pp_listing *one = one_key, *other = other_key;
	struct pp_bytes own = one->machine_code.bytes, others = other->machine_code.bytes;

	return one->start == other->start && one->end == other->end && own.size == others.size &&
	       (own.data == others.data || memcmp(own.data, others.data, own.size) == 0);
}

static bool find_jit_block(const struct pp_code *code, struct pp_listing *block)
{
	uint64_t size = code->span.end_avma - code->span.start_avma;

	block->code = code;
	block->start = code->span.start_avma;
	block->end = code->span.end_avma;
	if (code->bytes.size >= size)
		block->machine_code.bytes = (struct pp_bytes){ code->bytes.data, size };
	return !(code->flags & PP_CODE_IS_BYTECODE);
}

/* False for a frame that is at no instruction. */
static bool find_block(const struct pp_profile *profile, const struct pp_frame *frame,
		       struct pp_listing *block)
{
	const struct pp_function *function = pp_profile_function(profile, frame->function);
	struct pp_native_code native;

	if (frame->code)
		return find_jit_block(frame->code, block);
	// A tail caller with no line is one of whose jumps it is not known which was taken.
	if (function->kind != PP_FUNCTION_NATIVE || (frame->is_tail_caller && !frame->line))
		return false;
	block->binary = pp_profile_module(profile, function->module)->binary;
	if (!pp_binary_code(block->binary, frame->address, &native)) {
		block->name = function->name;
		return true;
	}
	block->name = native.name;
	block->start = native.start_svma;
	block->end = native.start_svma + native.bytes.size;
	block->has_other_code = !native.is_one_function;
	block->machine_code = (struct pp_machine_code){ native.machine, 0, native.bytes };
	return true;
}

static bool is_origin_in(const struct pp_code_origin *origin, const struct pp_function *function)
{
	return g_str_equal(origin->function, function->plain_name) &&
	       origin->definition.line == function->definition.line &&
	       origin->definition.column == function->definition.column;
}

/* Of the origins of an instruction, how many lead to `function`, itself included; or 0. */
static size_t depth_of(const struct pp_function *function, const GArray *origins)
{
	for (size_t depth = origins->len; depth > 0; depth--) {
		const struct pp_code_origin *origin =
			&g_array_index(origins, struct pp_code_origin, depth - 1);

		if (is_origin_in(origin, function))
			return depth;
	}
	return 0;
}

/* The frame cannot tell: it loses its mark if a filter leaves out the function around it. */
static bool is_in_other_function(struct pp_lister *lister, const struct pp_listing *block,
				 const struct pp_frame *frame)
{
	const struct pp_function *function = pp_profile_function(lister->profile, frame->function);

	pp_code_namer_begin(lister->namer, block->binary, block->code);
	const GArray *origins = pp_code_namer_origins(lister->namer, frame->address);

	return depth_of(function, origins) > 1 && !is_origin_in((void *)origins->data, function);
}

static struct pp_listing *listing_create(struct pp_lister *lister, const struct pp_listing *block,
					 const struct pp_frame *frame)
{
	struct pp_listing *listing = g_memdup2(block, sizeof(*block));

	listing->machine_code.address = listing->start;
	listing->is_inlined = is_in_other_function(lister, block, frame);
	listing->frames = g_array_new(false, false, sizeof(uint32_t));
	listing->instructions = g_array_new(false, true, sizeof(struct pp_listed_instruction));
	if (listing->code)
		listing->name = pp_code_namer_name(lister->namer, listing->code);
	return listing;
}

static int heaviest_first(const void *one_entry, const void *other_entry)
{
	const struct pp_listing *one = *(void *const *)one_entry;
	const struct pp_listing *other = *(void *const *)other_entry;

	return PP_COMPARE(other->weight, one->weight);
}

GPtrArray *pp_lister_find(struct pp_lister *lister, uint32_t function)
{
	GPtrArray *listings = g_ptr_array_new_with_free_func(listing_destroy);
	g_autoptr(GHashTable) known = g_hash_table_new(hash_block, equal_blocks);

	for (uint32_t i = lister->first_frames[function]; i != PP_NONE;
	     i = lister->next_frames[i]) {
		const struct pp_frame *frame = pp_profile_frame(lister->profile, i);
		struct pp_listing block = { .function = function };

		if (!find_block(lister->profile, frame, &block))
			continue;
		struct pp_listing *listing = g_hash_table_lookup(known, &block);

		if (!listing) {
			g_ptr_array_add(listings, listing = listing_create(lister, &block, frame));
			g_hash_table_add(known, listing);
		}
		listing->weight += lister->costs[i].total.weight;
		g_array_append_val(listing->frames, i);
	}
	g_ptr_array_sort(listings, heaviest_first);
	return listings;
}

static uint64_t frame_address(const struct pp_lister *lister, const struct pp_listing *listing,
			      size_t index)
{
	return pp_profile_frame(lister->profile, g_array_index(listing->frames, uint32_t, index))
		->address;
}

void pp_listing_decode(struct pp_lister *lister, struct pp_listing *listing)
{
	g_autoptr(GArray) sampled = g_array_new(false, false, sizeof(uint64_t));

	if (listing->code) {
		const struct pp_image *image = pp_code_namer_image(lister->namer, listing->code);

		listing->pid = image->pid;
		listing->machine_code.machine = image->machine;
	}
	if (listing->machine_code.bytes.size == 0) {
		listing->problem = listing->code ? "the recording does not have its machine code"
						 : "no file with its machine code was found";
		return;
	}
	for (size_t i = 0; i < listing->frames->len; i++)
		g_array_append_vals(sampled, &(uint64_t){ frame_address(lister, listing, i) }, 1);
	g_autoptr(GArray) decoded = pp_disassemble(&listing->machine_code, sampled, lister->texts);

	if (!decoded) {
		listing->problem = "it is for a CPU that is not known";
		return;
	}
	g_array_set_size(listing->instructions, decoded->len);
	for (size_t i = 0; i < decoded->len; i++)
		pp_listing_at(listing, i)->decoded =
			g_array_index(decoded, struct pp_decoded_instruction, i);
}

size_t pp_listing_index(const struct pp_listing *listing, uint64_t address)
{
	size_t low = 0, high = listing->instructions->len;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (pp_listing_at(listing, middle)->decoded.address <= address)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/* By instruction: roughly its total weight. Free with g_free. */
static uint64_t *weigh(const struct pp_lister *lister, const struct pp_listing *listing)
{
	uint64_t *weights = g_new0(uint64_t, listing->instructions->len);

	for (size_t i = 0; i < listing->frames->len; i++)
		weights[pp_listing_index(listing, frame_address(lister, listing, i))] +=
			lister->costs[g_array_index(listing->frames, uint32_t, i)].total.weight;
	return weights;
}

static void show_hot_places(struct pp_listing *listing, const uint64_t *weights)
{
	size_t count = listing->instructions->len, left = HOT_SHARE;
	uint64_t least = 1;

	for (size_t i = 0; i < count; i++)
		least = MAX(least, MIN(weights[i], listing->weight / HOT_SHARE));
	for (size_t i = 0; i < count && left > 0; i++) {
		if (weights[i] < least)
			continue;
		left--;
		for (size_t near = i - MIN(i, NEIGHBOURS); near <= i + NEIGHBOURS && near < count;
		     near++)
			pp_listing_at(listing, near)->is_shown = true;
	}
}

static void describe(struct pp_lister *lister, const struct pp_listing *listing,
		     struct pp_listed_instruction *instruction, bool has_samples)
{
	const struct pp_function *function =
		pp_profile_function(lister->profile, listing->function);
	const struct pp_decoded_instruction *decoded = &instruction->decoded;
	const GArray *found = pp_code_namer_origins(lister->namer, decoded->address);
	const struct pp_code_origin *origins = (const void *)found->data;
	size_t depth = depth_of(function, found);

	if (depth == 0 && !has_samples && (listing->is_inlined || listing->has_other_code)) {
		instruction->is_shown = false;
		return;
	}
	depth = MAX(depth, 1);
	instruction->origin = origins[depth - 1];
	if (depth < found->len)
		instruction->inlined = origins[found->len - 1];
	bool stays = !decoded->is_target_slot && decoded->target > listing->start &&
		     decoded->target < listing->end && !listing->has_other_code;

	if (!stays)
		instruction->target = pp_code_namer_target(lister->namer, decoded);
}

void pp_listing_choose(struct pp_lister *lister, struct pp_listing *listing, size_t whole_up_to)
{
	size_t count = listing->instructions->len;

	if (count == 0)
		return;
	g_autofree uint64_t *weights = weigh(lister, listing);

	listing->is_abridged = count > whole_up_to;
	if (listing->is_abridged)
		show_hot_places(listing, weights);
	pp_code_namer_begin(lister->namer, listing->binary, listing->code);
	for (size_t i = 0; i < count; i++) {
		struct pp_listed_instruction *instruction = pp_listing_at(listing, i);

		instruction->is_shown |= !listing->is_abridged;
		if (instruction->is_shown)
			describe(lister, listing, instruction, weights[i] > 0);
	}
}
