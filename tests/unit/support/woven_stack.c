#include "tests/unit/support/woven_stack.h"

#include <glib.h>

#include "preload/signal_safe/state/function_table.h"

unsigned pp_check_woven_stack(const struct pp_annotation *annotation, enum pp_runtime_id runtime)
{
	const struct pp_walk *walk = annotation->walk;
	uint32_t left = walk->depth;
	unsigned added = 0;

	for (const uint64_t *frame = annotation->input_end; frame-- > annotation->input;) {
		uint32_t id = pp_interpreted_id(*frame);

		if (pp_annotation_kind(*frame) == 0)
			g_assert(left > 0 && *frame == walk->frames[--left]);
		else
			added++;
		g_assert(id == 0 || pp_function_record_of(id).function.runtime == runtime);
	}
	g_assert(left == 0 || annotation->has_overflowed);
	return added;
}
