/* One perf map or jitdump of another process, and where its records go. Private to this folder. */
#ifndef PP_OUTSIDE_RUNTIMES_CODE_SOURCE_H
#define PP_OUTSIDE_RUNTIMES_CODE_SOURCE_H

#include <glib.h>

#include "format/jit/code_tail.h"
#include "outside/runtimes/process_view.h"
#include "unwind/memory/jit_ranges.h"

/* A process image, and what its sampler wants to be told. */
struct pp_jit_client {
	pid_t pid;
	int process_fd;	   /* borrowed: its folder in /proc */
	uint64_t start_ns; /* when the image began, by CLOCK_MONOTONIC, or some time before that */
	struct pp_jit_ranges *ranges; /* of its unwinder, which must not walk after the end */
	/* Gets CODE_LOAD, CODE_MOVE and NOTE records, whose blobs last for the call. */
	void (*put)(void *context, const struct pp_record *record);
	void *context;
};

/* What all the sources of one image share. */
struct pp_code_target {
	struct pp_jit_client client;
	struct pp_process_view view;
	enum pp_runtime_id runtime;
	GPtrArray *blocks; /* the memory of the ranges */
	bool has_code;
};

void pp_code_target_note(const struct pp_code_target *target, int error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

struct pp_code_source {
	char *folder, *name; /* as the process calls them */
	bool is_dump;
	int fd; /* -1 while it is not open */
	bool is_given_up, was_refused;
	struct pp_code_tail tail;
	/* Optional: whether a CODE_LOAD says nothing new, and is to be passed over. */
	bool (*is_repeat)(void *context, const struct pp_record *record);
	void *context;
};

/* FOLDER/jit-PID.dump or FOLDER/perf-PID.map, not yet open. */
struct pp_code_source *pp_code_source_new(const struct pp_code_target *target, const char *folder,
					  bool is_dump);
void pp_code_source_free(struct pp_code_source *source);

/* Each is false unless the file is there, is this process's, has content and can be trusted. */
bool pp_code_source_open(struct pp_code_source *source, struct pp_code_target *target);
/* Through a link of pp_process_view_find_held. */
bool pp_code_source_open_held(struct pp_code_source *source, struct pp_code_target *target,
			      const char *link);

/* Pass on what is new, if it is open. `is_last` takes a last line that has no line break. */
void pp_code_source_read(struct pp_code_source *source, struct pp_code_target *target,
			 bool is_last);

/* The next file that is opened is read from its start. */
void pp_code_source_close(struct pp_code_source *source);

/* Whether `status` is that of its open file. */
bool pp_code_source_is(const struct pp_code_source *source, const struct stat *status);

#endif
