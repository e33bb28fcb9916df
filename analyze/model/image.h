/*
 * A process image: one program in one process, from its start, fork or exec to its exit or next
 * exec. All the files that describe it (rotated pieces and live captures) are merged into it. Times
 * are on the image's own monotonic clock.
 */
#ifndef PP_ANALYZE_MODEL_IMAGE_H
#define PP_ANALYZE_MODEL_IMAGE_H

#include "analyze/base/common.h"
#include "analyze/base/stacks.h"
#include "analyze/model/sample.h"

/* The addresses [start_avma, end_avma) during the times [from_ns, until_ns). */
struct pp_address_span {
	uint64_t start_avma, end_avma;
	uint64_t from_ns, until_ns;
	bool is_late; /* `from_ns` is when it was noticed; it may be older */
};

struct pp_mapping {
	struct pp_address_span span;
	uint64_t bias;
	const char *path;
	struct pp_bytes build_id;
	struct pp_bytes contents; /* the whole file, for the vDSO */
	struct pp_fingerprint file;
	bool is_preprof;
};

/* What says which binary a mapping is of. It borrows from the mapping. */
static inline struct pp_module_record pp_mapping_module(const struct pp_mapping *mapping)
{
	return (struct pp_module_record){ .file = mapping->file,
					  .path = pp_text_bytes(mapping->path),
					  .build_id = mapping->build_id,
					  .image = mapping->contents };
}

/* JIT code in one place. A move ends one of these and begins another. */
struct pp_code {
	struct pp_address_span span;
	const char *name; /* as the runtime spells it */
	struct pp_bytes bytes, lines, unwind, inlines;
	uint32_t runtime; /* enum pp_runtime_id */
	uint32_t flags;	  /* PP_CODE_* */
	bool has_moved;	  /* its bytes are as they were at an earlier address */
};

/* A thread id that comes again after its end is another thread. */
struct pp_raw_thread {
	uint32_t tid;
	const char *name; /* the last one, or "" */
	GSList *earlier_names;
	uint64_t start_ns, end_ns; /* PP_FOREVER if no end was seen */
};

enum pp_ending {
	PP_ENDING_NONE, /* killed, crashed or still running */
	PP_ENDING_EXIT,
	PP_ENDING_EXEC,
	PP_ENDING_STOPPED,
	PP_ENDING_PIECE,
	PP_ENDING_GONE, /* it ended, and the file does not say how */
};

struct pp_image {
	const char *path; /* of its first file */
	const char *host_name, *folder;
	struct pp_bytes arguments; /* each ends with a NUL */
	uint32_t pid, parent_pid;
	uint32_t uid;	  /* the last user other than root that it ran as, if any */
	uint16_t machine; /* ELF's e_machine; EM_NONE if it is not known */
	bool is_fork;
	bool is_nettrace;  /* sampled by the runtime, not by preprof */
	uint64_t start_ns; /* when the image began, which may be long before it was recorded */
	uint64_t first_ns, last_ns; /* what the records cover */
	uint64_t clock_offset_ns;   /* see pp_image_time_of_day */
	uint64_t tick_ns;
	uint64_t first_piece; /* how many of its files came before those that were read */

	/* The last settings under which it took samples, and whether sampling was ever paused. */
	enum pp_mode mode;
	enum pp_engine engine;
	uint32_t rate_hz;
	bool was_paused;
	unsigned modes;	   /* a bit for each enum pp_mode under which it sampled */
	unsigned runtimes; /* a bit for each enum pp_runtime_id that was found or has code */

	enum pp_ending ending;
	int status;		    /* as from waitpid, with PP_ENDING_EXIT */
	bool is_damaged;	    /* a file was damaged, or its writing failed */
	uint64_t undecoded_samples; /* that damage made unreadable, in blocks that were sound */
	uint64_t cpu_ns, sampler_cpu_ns;
	uint64_t earlier_cpu_ns, reaped_cpu_ns; /* as in PROCESS and PROGRESS */
	uint64_t sampled_cpu_ns;		/* the weight of its running samples */
	bool used_perf;
	uint64_t counters[PP_COUNTERS];

	GArray *threads;	    /* struct pp_raw_thread */
	GArray *mappings;	    /* struct pp_mapping, by `from_ns` */
	GArray *code;		    /* struct pp_code, by `from_ns` */
	GHashTable *functions;	    /* interpreted ones: struct pp_function_record, by id */
	GArray *samples;	    /* struct pp_sample, in time order */
	struct pp_stacks stacks;    /* whose frames index `addresses` */
	GArray *addresses;	    /* uint64_t: addresses and annotations, each once */
	struct pp_image_heap *heap; /* see image_heap.h; NULL if it was not asked for */

	/* Private. */
	GArray *events;
	GStringChunk *storage;
	struct pp_image_builder *builder;
};

/* An entry of image->events: a record in its encoded form. */
struct pp_image_event {
	uint64_t time_ns;
	struct pp_bytes bytes;
};

static inline bool pp_image_is_outside(const struct pp_image *image)
{
	return image->engine == PP_ENGINE_OUTSIDE;
}

/* Nanoseconds since 1970, the clock of a profile, for a time in `image`. */
static inline uint64_t pp_image_time_of_day(const struct pp_image *image, uint64_t time_ns)
{
	return time_ns + image->clock_offset_ns;
}

static inline uint64_t pp_image_address(const struct pp_image *image, uint32_t frame)
{
	return g_array_index(image->addresses, uint64_t, frame);
}

/* The function of an interpreter's frame; NULL if it has none, or its record was lost. */
static inline const struct pp_function_record *pp_image_function(const struct pp_image *image,
								 uint64_t frame)
{
	return g_hash_table_lookup(image->functions, GUINT_TO_POINTER(pp_interpreted_id(frame)));
}

/*
 * Every record is kept as an event, those of unknown types too, except for samples and for RESET,
 * SAMPLE_END, PROGRESS, PROCESS, PARITY, END, THREAD and THREAD_END. Events are in time
 * order; those with equal times are in the order read.
 *
 *	for (size_t at = 0; pp_image_next_event(image, &at, &record);)
 *
 * The record's blobs live as long as the image.
 */
bool pp_image_next_event(const struct pp_image *image, size_t *position, struct pp_record *record);

/* The index in `threads` of the one that had this id at that time. Some thread must have it. */
uint32_t pp_image_thread_at(const struct pp_image *image, uint32_t tid, uint64_t time_ns);

bool pp_image_has_annotation(const struct pp_image *image, enum pp_annotation_kind kind);

/* NUL-terminated arguments as one line, quoted where a shell would need it. Free with g_free. */
char *pp_arguments_join(struct pp_bytes arguments);

/* The same, with secrets masked: older recordings, and traces that other tools made, have them. */
char *pp_arguments_join_masked(struct pp_bytes arguments);

/* Building. analyze/model/recording.h creates, finishes and destroys its images. */

struct pp_image *pp_image_create(const char *path, const struct pp_record *process);
void pp_image_destroy(struct pp_image *image);

/* What is added from now on comes from the file that this PROCESS record begins. */
void pp_image_begin_piece(struct pp_image *image, const struct pp_record *process);

/* Both copy what they keep. A sample of a thread with no THREAD record makes a nameless thread. */
void pp_image_add_record(struct pp_image *image, const struct pp_record *record);
/* The `shared` outermost frames are known to be those of the thread's last sample; 0 is safe. */
void pp_image_add_sample(struct pp_image *image, const struct pp_stream_sample *sample,
			 uint32_t shared);

/* Make a nameless thread that began by `time_ns`, unless one has this id. */
void pp_image_add_thread(struct pp_image *image, uint32_t tid, uint64_t time_ns);

/* The stack in which `caller`, a stack of the image, goes on to this address or annotation. */
uint32_t pp_image_push_frame(struct pp_image *image, uint32_t caller, uint64_t frame);

/* Nothing more will be added: put samples and events in order. */
void pp_image_finish(struct pp_image *image);

/* A NUL-terminated copy that lives as long as the image. */
const char *pp_image_copy_text(struct pp_image *image, struct pp_bytes bytes);

#endif
