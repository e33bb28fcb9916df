#include "output/html/page_code.h"

#include <inttypes.h>

#include "output/source/source_access.h"
#include "output/views/instruction_words.h"
#include "output/views/rows.h"

/*
 * A function is listed with one part in HOT_SHARE of the weight, to which what it calls counts one
 * part in CALLEE_SHARE. The other limits are for each function, and the last two for each profile.
 */
enum { HOT_SHARE = 500, CALLEE_SHARE = 50, MAX_BLOCKS = 3, MAX_WHOLE_INSTRUCTIONS = 120 };
enum { MAX_ROWS = 10000, MAX_DECODED_BYTES = 4 << 20 };

struct code_adder {
	struct pp_page_code *code;
	const struct pp_profile *profile;
	struct pp_lister *lister;
	uint32_t *by_frame;
	uint64_t decoded_bytes;
};

/* By function: the weight at its own instructions, with those of what is inlined into it. */
static uint64_t *weigh_own_code(const struct pp_profile *profile)
{
	g_autofree struct pp_amount *amounts = pp_totals_by_stack(profile);
	uint64_t *weights = g_new0(uint64_t, profile->functions->len);

	for (uint32_t stack = profile->stacks.count - 1; stack > 0; stack--) {
		const struct pp_frame *frame = pp_profile_leaf(profile, stack);

		weights[frame->function] += amounts[stack].weight;
		if (frame->is_inlined)
			pp_amount_add(&amounts[pp_stacks_parent(&profile->stacks, stack)],
				      amounts[stack]);
	}
	return weights;
}

static GArray *rank_functions(const struct pp_profile *profile)
{
	g_autofree uint64_t *own = weigh_own_code(profile);
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, NULL);
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));
	uint64_t all = 0;

	for (size_t i = 0; i < profile->functions->len; i++)
		all += costs[i].self.weight;
	for (size_t i = 0; i < profile->functions->len; i++) {
		struct pp_rank rank = { i, own[i] + costs[i].total.weight / CALLEE_SHARE, 0 };

		if (rank.weight >= MAX(all / HOT_SHARE, 1))
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}

/* A Row of instructions.js. */
static json_t *row_json(const struct pp_listing *listing, size_t index)
{
	const struct pp_listed_instruction *listed = pp_listing_at(listing, index);
	g_autofree char *text = pp_instruction_text(listed);
	g_autofree char *comment = pp_instruction_comment(listed);

	return json_pack("[oooIbb]", json_sprintf("%" PRIx64, listed->decoded.address),
			 pp_json_text(text), pp_json_text(comment), (json_int_t)listed->origin.line,
			 listed->decoded.is_jumped_to,
			 index > 0 && !pp_listing_at(listing, index - 1)->is_shown);
}

/* The block's first number is for all its instructions that have no row. */
static void add_block(struct code_adder *adder, const struct pp_listing *listing)
{
	g_autofree char *title = pp_listing_title(listing);
	g_autofree uint32_t *numbers = g_new(uint32_t, listing->instructions->len);
	uint32_t first = ++adder->code->rows;
	json_t *rows = json_array();

	for (size_t i = 0; i < listing->instructions->len; i++) {
		bool is_shown = pp_listing_at(listing, i)->is_shown;

		numbers[i] = is_shown ? ++adder->code->rows : first;
		if (is_shown)
			json_array_append_new(rows, row_json(listing, i));
	}
	for (size_t i = 0; i < listing->frames->len; i++) {
		uint32_t frame = g_array_index(listing->frames, uint32_t, i);
		uint64_t address = pp_profile_frame(adder->profile, frame)->address;

		adder->by_frame[frame] =
			listing->problem ? first : numbers[pp_listing_index(listing, address)];
	}
	json_array_append_new(adder->code->blocks,
			      json_pack("{so ss so}", "title", pp_json_text(title), "problem",
					listing->problem ?: "", "rows", rows));
}

static bool may_show(const struct pp_profile *profile, const struct pp_listing *listing)
{
	struct pp_segment segment;

	return !listing->binary || !pp_binary_segment(listing->binary, listing->start, &segment) ||
	       pp_source_access_allows_binary(profile, segment.path);
}

static void add_function(struct code_adder *adder, uint32_t function)
{
	g_autoptr(GPtrArray) listings = pp_lister_find(adder->lister, function);

	for (size_t i = 0; i < MIN(listings->len, MAX_BLOCKS); i++) {
		struct pp_listing *listing = listings->pdata[i];
		uint64_t size = listing->end - listing->start;

		if (size > MAX_DECODED_BYTES - adder->decoded_bytes ||
		    !may_show(adder->profile, listing))
			continue;
		adder->decoded_bytes += size;
		pp_listing_decode(adder->lister, listing);
		pp_listing_choose(adder->lister, listing, MAX_WHOLE_INSTRUCTIONS);
		add_block(adder, listing);
	}
}

uint32_t *pp_page_code_add(struct pp_page_code *code, const struct pp_profile *profile)
{
	g_autoptr(pp_lister) lister = pp_lister_create(profile);
	g_autoptr(GArray) ranks = rank_functions(profile);
	struct code_adder adder = { code, profile, lister, g_new0(uint32_t, profile->frames->len),
				    0 };
	uint32_t last_row = code->rows + MAX_ROWS;

	for (size_t i = 0; i < ranks->len && code->rows < last_row; i++)
		add_function(&adder, g_array_index(ranks, struct pp_rank, i).index);
	return adder.by_frame;
}
