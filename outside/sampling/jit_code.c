#include "outside/sampling/jit_code.h"

#include <unistd.h>

#include "analyze/base/standing_code.h"
#include "outside/runtimes/jit_follower.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/stacks.h"

#define POLL_GAP_NS (10 * PP_MS_NS)

/* Most forks call exec long before this, and their parent's runtime is none of theirs. */
#define FORK_PATIENCE_NS (200 * PP_MS_NS)

/* Without perf events, an exec is noticed this much later at most, as a rule. */
#define EXEC_DELAY_NS (100 * PP_MS_NS)

struct pp_image_jit {
	struct pp_jit_follower *follower;
	uint32_t generation; /* of the mappings that it has seen */
	uint64_t due_ns;
	bool has_no_file;
	GTree *standing; /* only if there will be more pieces */
};

static void put_record(void *context, const struct pp_record *record)
{
	struct pp_sampled_image *image = context;

	if (image->jit->has_no_file)
		return;
	pp_image_log(image, *record);
	if (image->jit->standing && record->type != PP_RECORD_NOTE)
		pp_standing_code_apply(image->jit->standing, pp_record_copy(record));
}

/* Of one that was running already, only the start of its process is known. */
static uint64_t earliest_start_ns(const struct pp_sampled_image *image)
{
	struct pp_task_stat stat;

	if (!image->is_adopted || !pp_proc_stat(image->process_fd, &stat))
		return pp_excess(image->start_ns, EXEC_DELAY_NS);
	uint64_t born_ns = pp_ticks_ns(stat.start_ticks);

	return pp_excess(pp_monotonic_ns(), pp_excess(pp_read_clock_ns(CLOCK_BOOTTIME), born_ns));
}

static void begin(struct pp_sampled_image *image)
{
	const struct pp_jit_client client = { .pid = image->pid,
					      .process_fd = image->process_fd,
					      .start_ns = earliest_start_ns(image),
					      .ranges = &pp_unwinder_of(image)->jit,
					      .put = put_record,
					      .context = image };

	image->jit = g_new0(struct pp_image_jit, 1);
	image->jit->follower = pp_jit_follower_new(&client, image->run->settings.runtimes);
	image->jit->standing = image->run->settings.rotate_ns ? pp_standing_code_create() : NULL;
}

static void show_mappings(struct pp_sampled_image *image)
{
	const GArray *mappings = image->code->mappings;

	if (image->jit->generation == image->code->generation)
		return;
	image->jit->generation = image->code->generation;
	for (unsigned i = 0; i < mappings->len; i++) {
		const char *path = g_array_index(mappings, struct pp_code_mapping, i).mapped.path;

		if (path)
			pp_jit_follower_see_mapping(image->jit->follower, path);
	}
}

void pp_image_jit_poll(struct pp_sampled_image *image, uint64_t now_ns, int timeout_ms)
{
	if (image->awaits_exec || (image->jit && now_ns < image->jit->due_ns) ||
	    (!image->is_adopted &&
	     now_ns < image->start_ns + (image->is_fork ? FORK_PATIENCE_NS : POLL_GAP_NS)))
		return;
	if (!image->jit)
		begin(image);
	show_mappings(image);
	pp_jit_follower_poll(image->jit->follower, timeout_ms);
	image->jit->due_ns = pp_monotonic_ns() + POLL_GAP_NS;
}

void pp_image_jit_repeat(struct pp_sampled_image *image)
{
	if (!image->jit || !image->jit->standing)
		return;
	for (GTreeNode *node = g_tree_node_first(image->jit->standing); node;
	     node = g_tree_node_next(node))
		pp_image_log(image, *(const struct pp_record *)g_tree_node_value(node));
}

void pp_image_jit_end(struct pp_sampled_image *image, const struct pp_record *last)
{
	if (!image->jit)
		return;
	show_mappings(image);
	image->jit->has_no_file = !last->type;
	pp_jit_follower_finish(image->jit->follower,
			       last->type == PP_RECORD_END && last->end.reason == PP_END_PIECE);
	g_clear_pointer(&image->jit->standing, g_tree_unref);
	g_clear_pointer(&image->jit, g_free);
}
