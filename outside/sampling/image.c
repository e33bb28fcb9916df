#include "outside/sampling/image.h"

#include <fcntl.h>
#include <unistd.h>

#include "outside/sampling/cpu_time.h"
#include "outside/sampling/description.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/interpreted.h"
#include "outside/sampling/jit_code.h"
#include "outside/sampling/waits.h"

static void free_thread(void *pointer)
{
	struct pp_outside_thread *thread = pointer;

	pp_task_close(&thread->task);
	g_free(thread->previous.frames);
	g_free((void *)thread->last_running.frames);
	g_free(thread->walk);
	g_free(thread);
}

struct pp_outside_thread *pp_outside_thread_get(struct pp_sampled_image *image, pid_t tid,
						uint64_t time_ns)
{
	struct pp_outside_thread *thread = pp_outside_thread_find(image, tid);

	if (thread)
		return thread;
	thread = g_new0(struct pp_outside_thread, 1);
	thread->image = image;
	thread->task = pp_task_of(image->process_fd, tid);
	thread->start_ns = thread->active_ns = time_ns;
	thread->is_young = true;
	thread->hold.until_ns = image->new_hold.until_ns;
	thread->perf_losses = image->run->perf_losses;
	g_hash_table_insert(image->threads, GINT_TO_POINTER(tid), thread);
	image->born_ns = time_ns;
	pp_outside_look_soon(thread);
	return thread;
}

static void settle(struct pp_outside_thread *thread, uint64_t time_ns, bool has_exited)
{
	const struct pp_sampling_method *method = thread->image->run->method;

	pp_waits_flush(thread, time_ns);
	if (method->end)
		method->end(thread, time_ns, has_exited);
}

void pp_outside_thread_end(struct pp_outside_thread *thread, uint64_t time_ns)
{
	thread->image->exited_ns = time_ns;
	settle(thread, time_ns, true);
	pp_image_log_thread_end(thread, time_ns);
	g_hash_table_remove(thread->image->threads, GINT_TO_POINTER(thread->task.tid));
}

struct pp_sampled_image *pp_sampled_image_new(struct pp_sampled_run *run, pid_t pid, int process_fd,
					      struct pp_perf_events *events, uint64_t time_ns)
{
	struct pp_sampled_image *image = g_new0(struct pp_sampled_image, 1);

	image->run = run;
	image->pid = pid;
	image->process_fd = process_fd;
	image->start_ns = image->piece_began_ns = image->flushed_ns = image->active_ns = time_ns;
	image->events = pp_perf_events_ref(events);
	image->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
	image->code = pp_code_map_new(process_fd, pid, run->binaries, pp_image_log_listener(image));
	return image;
}

/* A first thread that has exited shows no memory. */
void pp_sampled_image_read_code(struct pp_sampled_image *image)
{
	g_autoptr(GArray) tids = pp_proc_list_threads(image->process_fd);

	for (unsigned i = 0; i < tids->len; i++) {
		image->code->tid = g_array_index(tids, pid_t, i);
		if (pp_code_map_read(image->code) || image->code->mappings->len > 0)
			return;
	}
}

static void adopt_thread(struct pp_outside_thread *thread)
{
	struct pp_task_stat stat;

	pp_cpu_time_begin(thread);
	if (!pp_task_stat(&thread->task, &stat) || pp_task_has_ended(&stat))
		return;
	pp_image_log_name(thread, stat.name);
	thread->image->layout = stat.layout;
}

void pp_sampled_image_adopt(struct pp_sampled_image *image)
{
	g_autoptr(GArray) tids = pp_proc_list_threads(image->process_fd);

	for (unsigned i = 0; i < tids->len; i++)
		adopt_thread(pp_outside_thread_get(image, g_array_index(tids, pid_t, i),
						   image->start_ns));
	image->cpu_ns = image->explained_ns = image->piece_cpu_ns = pp_proc_cpu_ns(image->pid);
	image->is_adopted = true;
	pp_sampled_image_read_code(image);
}

struct pp_sampled_image *pp_sampled_image_fork(struct pp_outside_thread *parent, pid_t pid,
					       uint64_t time_ns)
{
	struct pp_sampled_image *from = parent->image;
	struct pp_sampled_image *image =
		pp_sampled_image_new(from->run, pid, pp_proc_open(pid), from->events, time_ns);
	struct pp_outside_thread *thread = pp_outside_thread_get(image, pid, time_ns);

	image->parent_pid = from->pid;
	image->is_fork = true;
	image->layout = from->layout;
	pp_code_map_inherit(image->code, from->code);
	pp_description_inherit(image, from);
	pp_image_log_name(thread, parent->name);
	thread->perf_set = parent->perf_set;
	return image;
}

/* If other threads have lived, it is not known which one's clock goes on. */
struct pp_sampled_image *pp_sampled_image_exec(struct pp_sampled_image *before, uint64_t time_ns)
{
	struct pp_sampled_image *image = pp_sampled_image_new(
		before->run, before->pid, fcntl(before->process_fd, F_DUPFD_CLOEXEC, 0),
		before->events, time_ns);
	struct pp_outside_thread *old = pp_outside_thread_find(before, before->pid);
	struct pp_outside_thread *thread = pp_outside_thread_get(image, image->pid, time_ns);

	image->parent_pid = before->parent_pid;
	image->has_seen_exec = true;
	image->stops_refused_ns = before->stops_refused_ns;
	image->earlier_reaped_ns = before->earlier_reaped_ns;
	pp_description_inherit(image, before);
	if (old && g_hash_table_size(before->threads) == 1) {
		pp_cpu_time_carry_on(thread, old);
		image->cpu_ns = before->cpu_ns = before->explained_ns;
	} else {
		pp_cpu_time_begin(thread);
		image->cpu_ns = pp_proc_cpu_ns(image->pid);
	}
	image->explained_ns = image->piece_cpu_ns = image->cpu_ns;
	return image;
}

bool pp_sampled_image_rotate(struct pp_sampled_image *image, uint64_t now_ns)
{
	uint64_t period_ns = image->run->settings.rotate_ns;

	if (!period_ns || !image->file || image->is_gone ||
	    (now_ns - image->start_ns) / period_ns ==
		    (image->piece_began_ns - image->start_ns) / period_ns)
		return false;
	PP_FOR_EACH_SAMPLED_THREAD(thread, image)
		pp_waits_flush(thread, now_ns);
	pp_image_log_close(image, (struct pp_record){ .type = PP_RECORD_END,
						      .time_ns = now_ns,
						      .end.reason = PP_END_PIECE });
	pp_image_log_begin_piece(image);
	pp_image_jit_repeat(image);
	image->due_ns = 0;
	return true;
}

void pp_sampled_image_end(struct pp_sampled_image *image, struct pp_record last)
{
	pp_image_jit_end(image, &last);
	if (last.type) {
		PP_FOR_EACH_SAMPLED_THREAD(thread, image)
			settle(thread, last.time_ns, false);
		pp_image_log_close(image, last);
	}
	g_hash_table_unref(image->threads);
	pp_interpreted_free(image);
	pp_code_map_free(image->code);
	pp_perf_events_unref(image->events);
	if (image->process_fd >= 0)
		close(image->process_fd);
	g_aligned_free(image->unwinder);
	g_clear_pointer(&image->arguments, g_bytes_unref);
	g_free(image->folder);
	g_free(image->title);
	g_free(image);
}
