/*
 * A profile: samples of one kind whose stacks are made of functions, from all processes, after the
 * filters. Every view and export reads this. analyze/passes/pipeline.h makes one.
 *
 * Things refer to each other by index. Times are nanoseconds since 1970. Strings are never NULL,
 * live as long as the profile, and may hold any bytes: they come from the profiled program. Tables
 * may have entries that no sample uses.
 */
#ifndef PP_ANALYZE_MODEL_PROFILE_H
#define PP_ANALYZE_MODEL_PROFILE_H

#include "analyze/model/load_options.h"
#include "analyze/model/locks.h"
#include "analyze/model/recording.h"
#include "symbolize/symbolize.h"

/* The images of one process, from one exec to the next; or a child that left no recording. */
struct pp_profile_process {
	uint32_t pid, parent_pid;
	uint32_t parent;     /* a process, or PP_NONE */
	const char *command; /* the last command line, or "" if unknown */
	const char *title;   /* the last that it wrote over that; or "" */
	const char *name;    /* the last part of the first word, or the start of the title */
	const char *host_name;
	uint64_t start_ns, end_ns; /* the end is the last time it is known to have run */
	uint64_t cpu_ns;	   /* its own, by the kernel's count */
	uint64_t unseen_cpu_ns;	   /* what wait reported beyond that and its children's */
	uint64_t unwritten_ns;	   /* the part of `cpu_ns` that a sudden end kept from its file */
	enum pp_obstacle obstacle; /* if it is not profiled */
	int status;		   /* as from waitpid */
	bool has_status, has_cpu;
	bool is_profiled;  /* false if the last program that it ran left no recording */
	bool is_complete;  /* its recording has an ending, or it was asked to end by a signal */
	bool is_running;   /* still, when read; only `preprof record` can tell */
	bool is_selected;  /* by --pid and --command */
	GPtrArray *images; /* struct pp_image, in order; perhaps none */
};

struct pp_profile_thread {
	uint32_t process;
	uint32_t tid;
	const char *name;
	uint64_t start_ns, end_ns;
	const struct pp_image *image;
	bool is_selected; /* by --pid, --command and --thread */
};

/*
 * An ELF object, which is one module in all processes that have its build id; or the JIT code of
 * one assembly, script or runtime.
 */
struct pp_profile_module {
	const char *path;	  /* "[jit]", "[dotnet] App" and the like for JIT code */
	const char *name;	  /* the last part of the path */
	const char *build_id;	  /* in hexadecimal, or "" */
	struct pp_binary *binary; /* NULL for JIT code */
	struct pp_symbols_status symbols;
	uint64_t start_svma, end_svma; /* its range, in the addresses of the file */
	uint64_t built_ns;	       /* when its file was last written, or 0 */
	bool is_jit, is_preprof;
};

enum pp_function_kind {
	PP_FUNCTION_NATIVE,
	PP_FUNCTION_JIT,	/* or interpreted */
	PP_FUNCTION_SYNTHETIC,	/* [truncated], [unknown], the roots of --group-by, tasks */
	PP_FUNCTION_ANNOTATION, /* the frame's address is the annotation; gone after loading */
};

enum pp_hiding { PP_SHOWN, PP_HIDDEN, PP_HIDDEN_UNLESS_LEAF };

/* One for each name, module, kind and definition. */
struct pp_function {
	const char *name;	/* in the end, with what tells it from others: "step (lexer.c)" */
	const char *plain_name; /* without that; set when it is added */
	struct pp_definition definition;
	const char *file; /* of the first frame seen, or "" */
	uint32_t module;  /* or PP_NONE */
	uint8_t kind;	  /* enum pp_function_kind */
	uint8_t hiding;	  /* enum pp_hiding; applied while loading, unless --show-hidden */
	uint8_t runtime;  /* enum pp_runtime_id, for JIT code */
	bool is_stub;	  /* a runtime's glue */
	bool is_unnamed;  /* it has no symbol: the name is made of its module and address */
	bool is_unread;	  /* it stands for frames of an interpreter that could not be read */
	bool is_managed;  /* written in a runtime's language: no stub, and no part of the runtime */
	bool is_left_out; /* by --only-module, --only-managed or --hide */
};

/* Whether it stands for no code, as [truncated] and a task do, but [unknown] does not. */
static inline bool pp_function_is_label(const struct pp_function *function)
{
	return function->kind == PP_FUNCTION_SYNTHETIC && !function->is_unnamed;
}

struct pp_frame {
	uint64_t address;	    /* in the module's file if native, else in the process; or 0 */
	const char *file;	    /* from pp_profile_intern; or "" */
	const struct pp_code *code; /* the JIT code that has the address, or NULL */
	uint32_t function;
	uint32_t line;	     /* or 0 */
	bool is_inlined;     /* into the frame before it, which has the same address */
	bool is_stitched;    /* an awaiting caller, which was not on the thread's stack */
	bool is_tail_caller; /* it had left the stack by a jump, as DWARF's call sites show */
	bool is_folded;	     /* other functions share its code */
	bool is_left_out;    /* with its function, or by --no-inline; no sample has it in the end */
};

#define PP_LEFT_OUT_LABEL "[left out]"

/* What analyze/passes/frame_choice.h has done. All zeros unless it was asked to. */
struct pp_left_out {
	uint32_t *kept_stacks;	/* what became of each stack that there was before */
	uint32_t *whole_stacks; /* what each sample had before; only for samples of time */
	uint64_t all_weight;
	uint64_t moved_weight; /* that has gone from its leaf to a caller */
	uint64_t bare_weight;  /* that has gone to PP_LEFT_OUT_LABEL */
};

struct pp_profile {
	struct pp_recording *recording; /* unfiltered */
	struct pp_symbolizer *symbolizer;
	bool is_derived;		/* it borrows those two from another profile */
	struct pp_load_options options; /* that it was built with; their strings are borrowed */
	const struct pp_measure *measure;
	void *measured; /* what the measure keeps for itself, or NULL */
	GDestroyNotify destroy_measured;

	struct pp_sample_kind kind; /* of all its samples */
	GArray *processes;	    /* struct pp_profile_process, by start */
	GArray *threads;	    /* struct pp_profile_thread */
	GArray *modules;	    /* struct pp_profile_module */
	GArray *functions;	    /* struct pp_function */
	GArray *frames;		    /* struct pp_frame */

	/* A cut stack begins with [truncated]. No sample has the empty stack. */
	struct pp_stacks stacks;
	GArray *samples; /* struct pp_sample, in time order */

	uint64_t origin_ns;	   /* the start of the recording, from which --from counts */
	uint64_t start_ns, end_ns; /* the part of it that --from and --to chose */
	uint64_t from_ns, to_ns;   /* those as given, even if outside it; else 0 and PP_FOREVER */
	enum pp_mode mode;	   /* wall if any of it is */
	uint32_t rate_hz;
	uint16_t machine; /* ELF's e_machine; EM_NONE unless all images have the same */
	bool is_filtered;
	struct pp_left_out left_out;
	GPtrArray *advice; /* sentences that passes add for the head of a report */

	struct pp_locks *locks; /* empty, but in wall mode */

	struct pp_profile_index *index; /* private */
};

#define PP_PROFILE_ACCESSOR(name, type, table)                                                     \
	static inline struct type *name(const struct pp_profile *profile, size_t index)            \
	{                                                                                          \
		return &g_array_index(profile->table, struct type, index);                         \
	}

/* Each gives an entry by its index. Adding to a table moves its entries. */
PP_PROFILE_ACCESSOR(pp_profile_process, pp_profile_process, processes)
PP_PROFILE_ACCESSOR(pp_profile_thread, pp_profile_thread, threads)
PP_PROFILE_ACCESSOR(pp_profile_module, pp_profile_module, modules)
PP_PROFILE_ACCESSOR(pp_profile_function, pp_function, functions)
PP_PROFILE_ACCESSOR(pp_profile_frame, pp_frame, frames)
PP_PROFILE_ACCESSOR(pp_profile_sample, pp_sample, samples)

/* The innermost frame of a stack that is not empty. */
static inline struct pp_frame *pp_profile_leaf(const struct pp_profile *profile, uint32_t stack)
{
	return pp_profile_frame(profile, pp_stacks_frame(&profile->stacks, stack));
}

static inline struct pp_function *pp_profile_leaf_function(const struct pp_profile *profile,
							   uint32_t stack)
{
	return pp_profile_function(profile, pp_profile_leaf(profile, stack)->function);
}

/* The stack that one of the profile's own samples had before frames were left out. */
static inline uint32_t pp_profile_whole_stack(const struct pp_profile *profile,
					      const struct pp_sample *sample)
{
	const uint32_t *stacks = profile->left_out.whole_stacks;

	return stacks ? stacks[sample - pp_profile_sample(profile, 0)] : sample->stack;
}

/* What is left of such a stack, or of a part of it. */
static inline uint32_t pp_profile_kept_stack(const struct pp_profile *profile, uint32_t stack)
{
	return profile->left_out.kept_stacks ? profile->left_out.kept_stacks[stack] : stack;
}

/* Whether it has the time that threads spent off the CPU too. */
static inline bool pp_profile_is_wall_time(const struct pp_profile *profile)
{
	return profile->kind.is_time && profile->mode == PP_MODE_WALL;
}

/* An empty profile, which takes over `recording`. */
struct pp_profile *pp_profile_create(struct pp_recording *recording);
void pp_profile_destroy(struct pp_profile *profile);
typedef struct pp_profile pp_profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_profile, pp_profile_destroy)

/* The profile's one copy of `text`, which may be NULL for "". */
const char *pp_profile_intern(struct pp_profile *profile, const char *text);

/* Each gives the index of an equal entry, which is added if need be. Strings are copied. */
uint32_t pp_profile_add_function(struct pp_profile *profile, const struct pp_function *function);
uint32_t pp_profile_add_frame(struct pp_profile *profile, const struct pp_frame *frame);

/* The frame of the synthetic function with this name. */
uint32_t pp_profile_add_label(struct pp_profile *profile, const char *name);

/* For each of the profile's threads, a GPtrArray of its struct pp_sample in time order. */
GPtrArray *pp_samples_by_thread(const struct pp_profile *profile);

/* Add a sentence to the advice, unless it is there already. */
void pp_profile_advise(struct pp_profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether its last file is sound but has no ending: it was killed, or crashed, or still runs. */
bool pp_process_was_cut_off(const struct pp_profile_process *process);

/* Whether the last program that it ran was sampled from outside. */
bool pp_process_is_outside(const struct pp_profile_process *process);

/* Whether the status is that of an exit, or of a signal that asks for one, such as SIGTERM. */
bool pp_status_is_shutdown(int status);

/* Whoever waited for it has told how it ended. */
void pp_process_set_status(struct pp_profile_process *process, int status);

/* What follows a sum of its weights: "of CPU time", "allocated". Free with g_free. */
char *pp_profile_words(const struct pp_profile *profile);

/* What was recorded, in a line: the command of the first selected process. */
const char *pp_profile_title(const struct pp_profile *profile);

#endif
