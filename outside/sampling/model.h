/*
 * What the outside sampler keeps: of the whole run, of each process image, and of each thread. All
 * times are CLOCK_MONOTONIC. Each part of a structure is written by the file that it names.
 */
#ifndef PP_OUTSIDE_SAMPLING_MODEL_H
#define PP_OUTSIDE_SAMPLING_MODEL_H

#include "format/settings/settings.h"
#include "format/wall/account.h"
#include "interpreters/base/function_table.h"
#include "locks/wait.h"
#include "outside/perf/events.h"
#include "outside/proc/memory.h"
#include "outside/proc/task.h"
#include "outside/record/image_file.h"
#include "outside/space/code_map.h"
#include "outside/stop/stopper.h"
#include "unwind/unwinder.h"

struct pp_outside_thread;

/* What becomes of each sight of a thread. */
struct pp_sampling_method {
	/* Its clocks have just been read. Returns the gap to the next look. */
	uint64_t (*look)(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns);
	void (*take_stop)(struct pp_outside_thread *thread, const struct pp_stopped *stopped);
	void (*take_perf)(struct pp_outside_thread *thread, const struct pp_perf_record *record);
	/* Nothing more will be seen of it. `has_exited` if that is why. It may be NULL. */
	void (*end)(struct pp_outside_thread *thread, uint64_t time_ns, bool has_exited);
};

struct pp_sampled_run {
	const char *folder;
	struct pp_settings settings;
	uint64_t period_ns, tick_ns;
	const struct pp_sampling_method *method;
	struct pp_loaded_binaries *binaries;
	struct pp_remote *remote;
	struct pp_stopper *stopper;
	size_t perf_stack_bytes; /* how much of a stack perf copies */
	bool is_eluded;		 /* a thread keeps using CPU time, and is asleep whenever we look */
	uint64_t round_ns;	 /* when we woke for this round */
	uint64_t perf_losses;	 /* how often the kernel has said that a ring was full */
	uint64_t charged_cpu_ns; /* how much of our own CPU time is in some file */
	uint64_t woven_frames[PP_STACK_MAX_FRAMES]; /* the latest stack with annotations */
	int write_error;			    /* the first errno of any file */
};

/* A time in which stops take the place of perf's samples. */
struct pp_stops_hold {
	uint64_t until_ns, length_ns;
};

struct pp_sampled_image {
	struct pp_sampled_run *run;
	pid_t pid, parent_pid;
	int process_fd; /* -1 if it was gone at first sight */
	uint64_t start_ns;
	bool is_fork, has_seen_exec, has_forked;
	bool is_adopted; /* it was running before `start_ns` */
	/* Its CPU time before it was added: with that of the children it had reaped, and theirs. */
	uint64_t earlier_ns, earlier_reaped_ns;
	struct pp_perf_events *events; /* or NULL */
	GHashTable *threads;	       /* struct pp_outside_thread, by id */
	struct pp_code_map *code;
	struct pp_unwinder *unwinder; /* NULL until it is needed */
	/* Its stacks can be read only while a thread stands still, as an interpreter's. */
	bool needs_stops;

	/* interpreted.c; both are NULL while it has no interpreter */
	struct pp_interpreted_image *interpreted;
	const struct pp_function_table *functions;

	/* image_log.c */
	struct pp_image_file *file; /* NULL until there is something to write */
	uint64_t piece, piece_began_ns, piece_cpu_ns, own_cpu_ns, flushed_ns, titled_ns;
	GBytes *arguments;
	char *folder, *title;
	uint32_t uid;
	bool is_described, has_samples;

	/* jit_code.c */
	struct pp_image_jit *jit; /* NULL until it is first polled */

	/* cpu_time.c */
	uint64_t cpu_ns;       /* the process's clock */
	uint64_t explained_ns; /* how much of it threads' clocks or samples account for */
	uint64_t shortfall_ns; /* the time of threads that ended before they had a sample for it */

	/* stop_timing.c */
	uint64_t stops_refused_ns;
	struct pp_stops_hold new_hold; /* for the threads that begin */

	/* stop_hazards.c */
	uint64_t fragile_due_ns;
	bool has_noted_hazard;

	/* visit.c */
	uint64_t layout; /* see struct pp_task_stat; 0 until it is known */
	uint64_t due_ns, threads_due_ns, survey_due_ns, active_ns;
	uint64_t born_ns, exited_ns; /* when a thread last did either, as far as is known */
	uint64_t reaped_ns;	     /* see struct pp_task_stat */
	bool may_lack_code;	     /* perf has lost records */
	bool awaits_exec;	     /* it is not to be sampled before that */
	bool has_other_layout;	     /* it has called exec */
	bool is_ending;		     /* it is being looked at for the last time */
	bool is_gone, has_status;
	int status;
};

struct pp_outside_thread {
	struct pp_sampled_image *image;
	struct pp_proc_task task;
	char name[PP_TASK_NAME_SIZE];
	uint64_t start_ns;
	bool is_young; /* it began while it was being recorded */

	/* image_log.c */
	struct pp_previous_stack previous;
	uint64_t known_in_piece; /* one more than the piece that has its THREAD record */
	bool has_samples;

	/* stacks.c */
	struct pp_walk *walk;
	uint64_t thread_pointer; /* 0 until it has been stopped */
	struct pp_remote_habit habit;
	size_t stack_bytes; /* how much of its stack the last walk needed */

	/* interpreted.c */
	uint64_t reader_hint;

	/* cpu_time.c */
	struct pp_task_clocks clocks;
	uint64_t weighed_ns;   /* what its CPU clock would read if all of that time had samples */
	uint64_t explained_ns; /* its part of the image's: the greater of that and its clock */
	uint64_t perf_set, perf_sampled_ns, perf_losses;
	bool was_cut;			      /* perf's copy of its stack has been too little */
	struct pp_stream_sample last_running; /* kept while it is short; it owns the frames */

	/* stop_timing.c */
	struct pp_stops_hold hold;
	uint64_t settled_slices;      /* its count of time slices when it last stood still */
	uint64_t asked_ns;	      /* to stop, which it has yet to do; or 0 */
	uint64_t asked_round_ns;      /* the start of the round in which it was asked */
	uint64_t stopped_ns, held_ns; /* when it last did; and for how long in all */
	uint64_t spared_until_ns;

	/* stop_hazards.c */
	uint64_t childless_ns; /* from when it counts as having no children */
	bool is_fragile;       /* it has been in a call that an ignored SIGCHLD would have ended */
	bool is_unsafe_to_stop;

	/* lock_waits.c */
	struct pp_lock_wait lock_wait;
	struct pp_task_clocks previewed; /* before a snapshot */
	bool is_previewed;

	/* waits.c */
	struct pp_wall_account account;
	uint64_t steady_ns; /* since when it has been in one wait, or in none */
	bool is_accounted;

	/* visit.c */
	uint64_t due_ns, looked_ns, active_ns;
	uint64_t faults; /* its count at the last look before a stop */
	bool is_asleep, is_gone;
};

#define PP_FOR_EACH_SAMPLED_THREAD(thread, image)                                                  \
	for (GHashTableIter each_,                                                                 \
	     *once_ = (g_hash_table_iter_init(&each_, (image)->threads), &each_);                  \
	     once_; once_ = NULL)                                                                  \
		for (struct pp_outside_thread * (thread);                                          \
		     g_hash_table_iter_next(&each_, NULL, (void **)&(thread));)

/* How far a running thread's clock moves at a time: the scheduler updates it once a tick. */
static inline uint64_t pp_clock_step_ns(const struct pp_sampled_run *run)
{
	return MAX(MAX(run->tick_ns, 4 * PP_MS_NS), run->period_ns);
}

/* Its CPU time that has no sample yet. */
static inline uint64_t pp_pending_ns(const struct pp_outside_thread *thread)
{
	return pp_excess(thread->clocks.cpu_ns, thread->weighed_ns);
}

static inline void pp_outside_look_soon(struct pp_outside_thread *thread)
{
	thread->due_ns = thread->image->threads_due_ns = thread->image->due_ns = 0;
}

#endif
