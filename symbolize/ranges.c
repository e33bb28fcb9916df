#include "symbolize/ranges.h"

void pp_ranges_add(struct pp_ranges *ranges, uint64_t start, uint64_t end, uint32_t value)
{
	struct pp_svma_range range = { .start = start, .end = end, .value = value };

	if (start >= end)
		return;
	if (!ranges->all)
		ranges->all = g_array_new(FALSE, FALSE, sizeof(range));
	g_array_append_val(ranges->all, range);
	ranges->sorted = false;
}

void pp_ranges_clear(struct pp_ranges *ranges)
{
	g_clear_pointer(&ranges->all, g_array_unref);
}

static int outer_first(const void *left, const void *right)
{
	const struct pp_svma_range *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->end != b->end)
		return a->end > b->end ? -1 : 1;
	return (a->value > b->value) - (a->value < b->value);
}

const struct pp_svma_range *pp_range_outer(const struct pp_svma_range *range, uint64_t point)
{
	while (range->outer_distance) {
		range -= range->outer_distance;
		if (point < range->end)
			return range;
	}
	return NULL;
}

static const struct pp_svma_range *innermost_holding(const struct pp_svma_range *before,
						     uint64_t point)
{
	return point < before->end ? before : pp_range_outer(before, point);
}

static void sort(struct pp_ranges *ranges)
{
	g_array_sort(ranges->all, outer_first);
	for (guint i = 0; i < ranges->all->len; i++) {
		struct pp_svma_range *range = &g_array_index(ranges->all, struct pp_svma_range, i);
		const struct pp_svma_range *outer =
			i ? innermost_holding(range - 1, range->start) : NULL;

		range->outer_distance = outer ? range - outer : 0;
	}
	ranges->sorted = true;
}

const struct pp_svma_range *pp_ranges_before(struct pp_ranges *ranges, uint64_t point)
{
	if (!ranges->all)
		return NULL;
	if (!ranges->sorted)
		sort(ranges);

	const struct pp_svma_range *all = (const void *)ranges->all->data;
	size_t low = 0, high = ranges->all->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (all[middle].start <= point)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &all[low - 1] : NULL;
}

const struct pp_svma_range *pp_ranges_find(struct pp_ranges *ranges, uint64_t point)
{
	const struct pp_svma_range *before = pp_ranges_before(ranges, point);

	return before ? innermost_holding(before, point) : NULL;
}
