#include "outside/rounds/roster.h"

#include "outside/sampling/image.h"
#include "outside/sampling/image_log.h"

struct pp_sampled_image *pp_roster_find(const struct pp_outside *outside, pid_t pid)
{
	return g_hash_table_lookup(outside->images, GINT_TO_POINTER(pid));
}

void pp_roster_enter(struct pp_outside *outside, struct pp_sampled_image *image)
{
	g_hash_table_insert(outside->images, GINT_TO_POINTER(image->pid), image);
	outside->due_ns = 0;
	outside->has_new_piece |= outside->run.settings.rotate_ns || outside->run.settings.keep;
}

bool pp_roster_wants(const struct pp_outside *outside, pid_t pid, pid_t parent_pid)
{
	return outside->options.is_wanted &&
	       outside->options.is_wanted(pid, parent_pid, outside->options.context);
}

struct pp_sampled_image *pp_roster_follow_exec(struct pp_outside *outside,
					       struct pp_sampled_image *before, const char *name,
					       uint64_t time_ns)
{
	bool has_file =
		before->file || before->piece > 0 || (!before->is_fork && !before->awaits_exec);
	bool goes_on =
		before->awaits_exec || pp_roster_wants(outside, before->pid, before->parent_pid);
	struct pp_sampled_image *image = goes_on ? pp_sampled_image_exec(before, time_ns) : NULL;

	/* What /proc has now is not of the old image. */
	before->is_described = true;
	g_hash_table_remove(outside->images, GINT_TO_POINTER(before->pid));
	if (before->events && before->needs_stops)
		pp_perf_events_set_period(before->events, outside->run.period_ns);
	/* A process must not seem younger than its children, which may have been found first. */
	if (image && !has_file)
		image->start_ns = image->piece_began_ns = before->start_ns;
	if (image) {
		image->has_status = before->has_status;
		image->status = before->status;
		pp_roster_enter(outside, image);
		pp_image_log_name(pp_outside_thread_find(image, image->pid), name);
	}
	pp_sampled_image_end(
		before,
		(struct pp_record){ .type = has_file ? PP_RECORD_EXEC : 0,
				    .time_ns = time_ns,
				    .child = { .pid = before->pid, .path = pp_text_bytes(name) } });
	return image;
}

void pp_roster_end(struct pp_outside *outside, struct pp_sampled_image *image,
		   enum pp_end_reason reason, uint64_t time_ns)
{
	struct pp_task_stat stat;

	/* The whole program ran between two looks. */
	if (image->awaits_exec && pp_proc_stat(image->process_fd, &stat) && !stat.is_fork)
		image = pp_roster_follow_exec(outside, image, stat.name, time_ns);

	struct pp_record end = { .type = image->awaits_exec ? 0 : PP_RECORD_END,
				 .time_ns = time_ns,
				 .end = { image->has_status ? PP_END_EXIT : reason,
					  image->status } };

	g_hash_table_remove(outside->images, GINT_TO_POINTER(image->pid));
	pp_sampled_image_end(image, end);
}
