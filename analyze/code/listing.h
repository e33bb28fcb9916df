/*
 * The machine code of a function. It may lie in several blocks: a `.cold` part, clones, each
 * compilation by a JIT, and the functions into which it was inlined. A listing is of one of them.
 */
#ifndef PP_ANALYZE_CODE_LISTING_H
#define PP_ANALYZE_CODE_LISTING_H

#include "analyze/code/code_names.h"
#include "analyze/stats/totals.h"

struct pp_listed_instruction {
	struct pp_decoded_instruction decoded;

	/* Set by pp_listing_choose. Of one that is not shown, the rest is zero. */
	bool is_shown;
	struct pp_code_origin origin;  /* in the listed function */
	struct pp_code_origin inlined; /* the innermost function inlined there; or all zero */
	const char *target;	       /* its name, if it lies outside the block; or NULL */
};

struct pp_listing {
	uint32_t function;
	const char *name; /* of the function that has the block: "parse.cold" */
	struct pp_binary *binary;
	const struct pp_code *code; /* if there is no binary */
	uint64_t start, end;	    /* as frames have their addresses */
	bool is_inlined;	    /* the block is another function's */
	GArray *frames;		    /* uint32_t: the function's frames in it */
	uint64_t weight;	    /* roughly their total */

	/* Set by pp_listing_decode. */
	uint32_t pid;	      /* of JIT code */
	GArray *instructions; /* struct pp_listed_instruction, by address */
	const char *problem;  /* if there are none: "the recording lacks its bytes" */

	bool is_abridged; /* by pp_listing_choose */

	/* Private. */
	struct pp_machine_code machine_code;
	bool has_other_code;
};

typedef struct pp_lister pp_lister;

/* It sums the profile's samples once. It and the profile must outlive the listings. */
struct pp_lister *pp_lister_create(const struct pp_profile *profile);
void pp_lister_destroy(struct pp_lister *lister);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_lister, pp_lister_destroy)

/*
 * A struct pp_listing for each block in which the function has samples, heaviest first. Bytecode
 * has none. Use g_ptr_array_unref.
 */
GPtrArray *pp_lister_find(struct pp_lister *lister, uint32_t function);

void pp_listing_decode(struct pp_lister *lister, struct pp_listing *listing);

/* The index of the instruction that has `address`, which is that of one of its frames. */
size_t pp_listing_index(const struct pp_listing *listing, uint64_t address);

/*
 * Choose the instructions to show, and describe them. Those of other functions are not shown. Of a
 * block with more than `whole_up_to`, only the neighbourhoods of the heaviest are.
 */
void pp_listing_choose(struct pp_lister *lister, struct pp_listing *listing, size_t whole_up_to);

static inline struct pp_listed_instruction *pp_listing_at(const struct pp_listing *listing,
							  size_t index)
{
	return &g_array_index(listing->instructions, struct pp_listed_instruction, index);
}

#endif
