#include "tests/unit/support/woven_stack.h"

#include <glib.h>

#include "interpreters/interpreters.h"
#include "preload/signal_safe/base/memory.h"

static void drop(void *context G_GNUC_UNUSED, const struct pp_record *record G_GNUC_UNUSED)
{
}

struct pp_interpreted_process *pp_made_interpreted_process(void)
{
	static struct pp_interpreters all;
	static struct pp_settings settings;

	settings = pp_settings_default();
	settings.async = true;
	settings.events = 0;
	pp_interpreters_set_owner(
		&all, &(struct pp_reader_owner){ pp_map, pp_unmap, drop, .settings = &settings });
	return &all.process;
}

struct pp_function_record pp_made_function(uint32_t id)
{
	return pp_function_record_of(&pp_made_interpreted_process()->functions, id).function;
}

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
		g_assert(id == 0 || pp_made_function(id).runtime == runtime);
	}
	g_assert(left == 0 || annotation->has_overflowed);
	return added;
}
