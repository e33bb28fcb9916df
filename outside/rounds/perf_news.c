#include "outside/rounds/perf_news.h"

#include "outside/sampling/image.h"
#include "outside/sampling/image_log.h"

static void take_fork(struct pp_outside *outside, struct pp_outside_thread *parent,
		      const struct pp_perf_record *record)
{
	struct pp_sampled_image *image = parent->image,
				*other = pp_roster_find(outside, record->child_pid);

	if (record->child_pid == image->pid) {
		struct pp_outside_thread *thread =
			pp_outside_thread_get(image, record->child_tid, record->time_ns);

		thread->perf_set = thread->perf_set ?: parent->perf_set;
		if (!*thread->name)
			pp_image_log_name(thread, parent->name);
		return;
	}
	image->has_forked = true;
	/* The id has come again before the end of its last holder was noticed. */
	if (other && other->start_ns < record->time_ns && g_hash_table_size(other->threads) == 0)
		pp_roster_end(outside, other, PP_END_GONE, record->time_ns);
	if (!pp_roster_find(outside, record->child_pid) &&
	    pp_roster_wants(outside, record->child_pid, image->pid))
		pp_roster_enter(outside,
				pp_sampled_image_fork(parent, record->child_pid, record->time_ns));
}

/* The thread that a record is of; NULL if it is not sampled, or another event tells of it. */
static struct pp_outside_thread *thread_of(const struct pp_outside *outside,
					   const struct pp_perf_record *record)
{
	struct pp_sampled_image *image = pp_roster_find(outside, record->pid);
	uint64_t set =
		image && image->events && record->tid > 0 && record->time_ns >= image->start_ns
			? pp_perf_events_set_of(image->events, record->event_id)
			: 0;

	if (!set || (record->news == PP_PERF_EXIT && !pp_outside_thread_find(image, record->tid)))
		return NULL;
	struct pp_outside_thread *thread =
		pp_outside_thread_get(image, record->tid, record->time_ns);

	thread->perf_set = thread->perf_set ?: set;
	return thread->perf_set == set ? thread : NULL;
}

static void take_exec(struct pp_outside *outside, struct pp_outside_thread *thread,
		      const struct pp_perf_record *record)
{
	uint64_t set = thread->perf_set;
	struct pp_sampled_image *image =
		pp_roster_follow_exec(outside, thread->image, record->name, record->time_ns);

	if (image)
		pp_outside_thread_find(image, image->pid)->perf_set = set;
}

/* The records that were lost may have told of code. */
static void take_loss(struct pp_outside *outside)
{
	g_autoptr(GList) images = g_hash_table_get_values(outside->images);

	outside->run.perf_losses++;
	for (GList *each = images; each; each = each->next)
		((struct pp_sampled_image *)each->data)->may_lack_code = true;
}

static void take_record(const struct pp_perf_record *record, void *context)
{
	struct pp_outside *outside = context;
	struct pp_outside_thread *thread =
		record->news == PP_PERF_OTHER || record->news == PP_PERF_LOST
			? NULL
			: thread_of(outside, record);

	if (record->news == PP_PERF_LOST)
		take_loss(outside);
	if (!thread)
		return;
	struct pp_sampled_image *image = thread->image;

	if (record->news == PP_PERF_SAMPLE && !image->awaits_exec)
		outside->run.method->take_perf(thread, record);
	else if (record->news == PP_PERF_MAPPING)
		pp_code_map_add(image->code, &record->mapped, record->time_ns);
	else if (record->news == PP_PERF_EXEC)
		take_exec(outside, thread, record);
	else if (record->news == PP_PERF_FORK)
		take_fork(outside, thread, record);
	else if (record->news == PP_PERF_NAME && record->child_tid == record->tid)
		pp_image_log_name(thread, record->name);
	else if (record->news == PP_PERF_EXIT)
		pp_outside_thread_end(thread, record->time_ns);
}

void pp_perf_news_drain(struct pp_outside *outside)
{
	if (!outside->rings || outside->is_draining)
		return;
	outside->is_draining = true;
	pp_perf_rings_drain(outside->rings, pp_monotonic_ns(), take_record, outside);
	outside->is_draining = false;
}
