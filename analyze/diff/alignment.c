#include "analyze/diff/alignment.h"

enum { MAX_PAIRS = 1 << 22 };

/*
 * The evidence for a pairing is added up from these. Two functions that kept their distance are
 * paired even if they exchanged their weights, which is the change that a gate must not miss. One
 * that has the number of another, and nothing else of it, is not: a lambda was put before it.
 */
#define SHARED_WEIGHT 4.0   /* times what both weigh, as a part of the heaviest */
#define SAME_NEIGHBOURS 1.0 /* times the part of their callers and callees that they share */
#define SAME_SHIFT 3.25	    /* it moved as far as an earlier pair, or kept its line */
#define SAME_ORDINAL 1.0    /* it has no line, and kept its number */
#define DOUBT 0.75	    /* is taken off each pair, so that one needs some evidence */

/* A sequence of pairs, by its last; pairs are numbered row by row. */
struct pair_chain {
	double score;
	uint32_t last;
};

struct namesake_alignment {
	const struct pp_namesake *earlier, *later;
	size_t earlier_count, later_count;
	double heaviest;
	uint32_t *previous;	/* by pair: the one before it in its best chain, or PP_NONE */
	struct pair_chain *row; /* by later function: the best chain that ends in this row there */
	struct pair_chain
		*best;	      /* by later function: the best of earlier rows that ends before it */
	GHashTable *by_shift; /* the best of earlier rows whose last pair moved so far */
};

int pp_namesake_compare(const struct pp_namesake *one, const struct pp_namesake *other)
{
	return PP_COMPARE(one->line, other->line)
		       ?: PP_COMPARE(one->column, other->column)
		       ?: PP_COMPARE(one->ordinal, other->ordinal);
}

static void *shift_of(const struct pp_namesake *earlier, const struct pp_namesake *later)
{
	if (!earlier->line || !later->line)
		return GUINT_TO_POINTER(later->ordinal - earlier->ordinal);
	return GSIZE_TO_POINTER((uint64_t)(later->column - earlier->column) << 32 |
				(later->line - earlier->line));
}

static double likeness(const struct pp_namesake *one, const struct pp_namesake *other,
		       double heaviest)
{
	int shared = __builtin_popcountll(one->neighbours & other->neighbours);
	int all = __builtin_popcountll(one->neighbours | other->neighbours);

	return SHARED_WEIGHT * MIN(one->weight, other->weight) / heaviest +
	       SAME_NEIGHBOURS * shared / MAX(all, 1) - DOUBT;
}

static struct pair_chain better(struct pair_chain one, struct pair_chain other)
{
	return other.score > one.score ? other : one;
}

static void score_pair(struct namesake_alignment *job, size_t row, size_t column)
{
	const struct pp_namesake *one = &job->earlier[row], *other = &job->later[column];
	const struct pair_chain *alike = g_hash_table_lookup(job->by_shift, shift_of(one, other));
	struct pair_chain chain = job->best[column];
	uint32_t pair = row * job->later_count + column;

	if (!shift_of(one, other))
		chain.score += one->line && other->line ? SAME_SHIFT : SAME_ORDINAL;
	if (alike && alike->last % job->later_count < column)
		chain = better(chain,
			       (struct pair_chain){ alike->score + SAME_SHIFT, alike->last });
	job->previous[pair] = chain.last;
	job->row[column] =
		(struct pair_chain){ chain.score + likeness(one, other, job->heaviest), pair };
}

static void finish_row(struct namesake_alignment *job, size_t row)
{
	for (size_t column = 0; column < job->later_count; column++) {
		void *shift = shift_of(&job->earlier[row], &job->later[column]);
		const struct pair_chain *known = g_hash_table_lookup(job->by_shift, shift);
		struct pair_chain chain = job->row[column];

		job->best[column + 1] =
			better(better(job->best[column + 1], job->best[column]), chain);
		if (!known || chain.score > known->score)
			g_hash_table_insert(job->by_shift, shift, g_memdup2(&chain, sizeof(chain)));
	}
}

static void align_by_evidence(struct namesake_alignment job, uint32_t *partners)
{
	size_t columns = job.later_count;
	g_autofree uint32_t *previous = g_new(uint32_t, (job.earlier_count * columns));
	g_autofree struct pair_chain *row = g_new(struct pair_chain, columns);
	g_autofree struct pair_chain *best = g_new(struct pair_chain, columns + 1);
	g_autoptr(GHashTable) by_shift = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	job.previous = previous;
	job.row = row;
	job.best = best;
	job.by_shift = by_shift;
	for (size_t i = 0; i < job.earlier_count; i++)
		job.heaviest = MAX(job.heaviest, job.earlier[i].weight);
	for (size_t i = 0; i < columns; i++)
		job.heaviest = MAX(job.heaviest, job.later[i].weight);
	for (size_t i = 0; i <= columns; i++)
		best[i] = (struct pair_chain){ 0, PP_NONE };
	for (size_t i = 0; i < job.earlier_count; i++) {
		for (size_t column = 0; column < columns; column++)
			score_pair(&job, i, column);
		finish_row(&job, i);
	}
	for (uint32_t pair = best[columns].last; pair != PP_NONE; pair = previous[pair])
		partners[pair % columns] = pair / columns;
}

static void pair_unmoved(const struct namesake_alignment *job, uint32_t *partners)
{
	for (size_t i = 0, j = 0; i < job->earlier_count && j < job->later_count;) {
		int order = pp_namesake_compare(&job->earlier[i], &job->later[j]);

		if (order == 0)
			partners[j] = i;
		i += order <= 0;
		j += order >= 0;
	}
}

void pp_align_namesakes(const struct pp_namesake *earlier, size_t earlier_count,
			const struct pp_namesake *later, size_t later_count, uint32_t *partners_ret)
{
	struct namesake_alignment job = { .earlier = earlier,
					  .later = later,
					  .earlier_count = earlier_count,
					  .later_count = later_count,
					  .heaviest = 1 };
	size_t pairs = earlier_count * later_count;

	for (size_t i = 0; i < later_count; i++)
		partners_ret[i] = pairs == 1 ? 0 : PP_NONE;
	if (pairs > MAX_PAIRS)
		pair_unmoved(&job, partners_ret);
	else if (pairs > 1)
		align_by_evidence(job, partners_ret);
}
