/*
 * The raw layer: what was recorded, with addresses and no names. analyze/model/profile.h is made
 * from it.
 *
 * A recording is a set of process images. An image is one program in one process, from its start,
 * fork or exec to its exit or next exec; its pieces and captures are merged. Times here are on the
 * image's own monotonic clock. The recording owns everything that it points to.
 */
#ifndef PP_ANALYZE_MODEL_RECORDING_H
#define PP_ANALYZE_MODEL_RECORDING_H

#include "analyze/base/stacks.h"
#include "analyze/model/sample.h"

#define PP_FOREVER UINT64_MAX

/* For comparison functions. */
#define PP_COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

/* The domain of errors in reading. Each message names the thing, the cause and what to do. */
#define PP_READ_ERROR g_quark_from_static_string("pp-read-error")

/* The addresses [start_avma, end_avma) during the times [from_ns, until_ns). */
struct pp_span {
	uint64_t start_avma, end_avma;
	uint64_t from_ns, until_ns;
	bool is_late; /* it may have been there before `from_ns` */
};

struct pp_mapping {
	struct pp_span span;
	uint64_t bias;
	const char *path;
	struct pp_bytes build_id;
	struct pp_bytes contents; /* the whole file, for the vDSO */
	bool is_preprof;
};

/* JIT code in one place. A move ends one of these and begins another. */
struct pp_code {
	struct pp_span span;
	const char *name; /* as the runtime spells it */
	struct pp_bytes bytes, lines, unwind, inlines;
	uint32_t runtime; /* enum pp_runtime_id */
	uint32_t flags;	  /* PP_CODE_* */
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
};

struct pp_image {
	const char *path; /* of its first file */
	const char *host_name, *folder;
	struct pp_bytes arguments; /* each ends with a NUL */
	uint32_t pid, parent_pid, uid;
	bool is_fork;
	bool is_nettrace;  /* sampled by the runtime, not by preprof */
	uint64_t start_ns; /* when the image began, which may be long before it was recorded */
	uint64_t first_ns, last_ns; /* what the records cover */
	uint64_t clock_offset_ns;   /* see pp_image_time_of_day */
	uint64_t tick_ns;
	uint64_t first_piece; /* how many of its files came before those that were read */

	/* The last settings under which it sampled, and whether it ever was paused. */
	enum pp_mode mode;
	enum pp_engine engine;
	uint32_t rate_hz;
	bool was_paused;
	unsigned modes;	   /* a bit for each enum pp_mode under which it sampled */
	unsigned runtimes; /* a bit for each enum pp_runtime_id that was found or has code */

	enum pp_ending ending;
	int status;	 /* as from waitpid, with PP_ENDING_EXIT */
	bool is_damaged; /* a file was damaged, or its writing failed */
	uint64_t cpu_ns, sampler_cpu_ns;
	uint64_t sampled_cpu_ns; /* the weight of its running samples */
	bool used_perf;
	uint64_t counters[PP_COUNTERS];

	GArray *threads;	 /* struct pp_raw_thread */
	GArray *mappings;	 /* struct pp_mapping, by `from_ns` */
	GArray *code;		 /* struct pp_code, by `from_ns` */
	GArray *samples;	 /* struct pp_sample, in time order */
	struct pp_stacks stacks; /* whose frames index `addresses` */
	GArray *addresses;	 /* uint64_t: addresses and annotations, each once */

	/* Private. */
	GArray *events;
	GStringChunk *storage;
	struct pp_image_builder *builder;
};

struct pp_recording {
	GPtrArray *images;    /* struct pp_image, by time of day at their start */
	GPtrArray *warnings;  /* sentences about the input: damage, failed writes, runs left out */
	bool is_damaged;      /* some input, perhaps of no known image, could not be read whole */
	bool has_loose_files; /* some input is a file, so the rest of its run may be missing */
	GPtrArray *files;     /* the paths that were read */
	GPtrArray *symbol_folders; /* that came with the input */
	GPtrArray *scratches;	   /* struct pp_scratch: where archives were unpacked */
	GHashTable *by_identity;   /* private */
};

/* Nanoseconds since 1970, the clock of a profile, for a time in `image`. */
static inline uint64_t pp_image_time_of_day(const struct pp_image *image, uint64_t time_ns)
{
	return time_ns + image->clock_offset_ns;
}

static inline uint64_t pp_image_address(const struct pp_image *image, uint32_t frame)
{
	return g_array_index(image->addresses, uint64_t, frame);
}

/*
 * Every record but SAMPLE, RESET, SAMPLE_END, PROGRESS, PROCESS, END, THREAD and THREAD_END is
 * kept as an event, those of unknown types too. They are in time order, and else in the order read.
 *
 *	for (size_t at = 0; pp_image_next_event(image, &at, &record);)
 *
 * The record's blobs live as long as the image.
 */
bool pp_image_next_event(const struct pp_image *image, size_t *position, struct pp_record *record);

/* The index of the thread that had this id at this time, or else nearest to it; -1 if none did. */
int pp_image_find_thread(const struct pp_image *image, uint32_t tid, uint64_t time_ns);

/* NUL-terminated arguments as one line, quoted where a shell would need it. Free with g_free. */
char *pp_arguments_join(struct pp_bytes arguments);

/*
 * Building. Any source of samples speaks in the records of format/stream/stream.h: begin an image
 * with a PROCESS record, add records and samples in any order of time, and finish the recording.
 * Only THREAD, THREAD_END and samples of one thread id must come in their true order.
 */
struct pp_recording *pp_recording_create(void);
void pp_recording_destroy(struct pp_recording *recording);
typedef struct pp_recording pp_recording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_recording, pp_recording_destroy)

/* The image that `process` describes: a new one, or that of an earlier piece. */
struct pp_image *pp_recording_begin_image(struct pp_recording *recording, const char *path,
					  const struct pp_record *process);

/* Both copy what they keep. A sample of an unannounced thread makes a nameless one. */
void pp_image_add_record(struct pp_image *image, const struct pp_record *record);

/* The `shared` outermost frames are known to be those of the thread's last sample; 0 is safe. */
void pp_image_add_sample(struct pp_image *image, const struct pp_stream_sample *sample,
			 uint32_t shared);

void pp_recording_warn(struct pp_recording *recording, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sort, and work out mappings, code and endings. Call it once, after all has been added. */
void pp_recording_finish(struct pp_recording *recording);

#endif
