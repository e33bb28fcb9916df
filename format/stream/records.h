/*
 * The records of a recording, other than samples.
 *
 * In a file a record is its time, a list of numbers and a list of blobs. The structures below name
 * them in that order: first every uint64_t, then every struct pp_bytes. What a file leaves out
 * reads as zero or empty. So a new number goes after the last number and a new blob after the last
 * blob, and no value here ever changes. A new structure also needs a row in layout.c.
 */
#ifndef PP_FORMAT_STREAM_RECORDS_H
#define PP_FORMAT_STREAM_RECORDS_H

#include "format/stream/function_records.h"
#include "format/stream/heap_records.h"
#include "format/stream/runtime_events.h"
#include "format/stream/stream.h"
#include "format/stream/task_records.h"

enum pp_record_type {
	PP_RECORD_SAMPLE = 1,	 /* of time; it has a layout of its own */
	PP_RECORD_RESET,	 /* what follows depends on no earlier sample */
	PP_RECORD_SAMPLE_END,	 /* the final time and weight of a thread's open sample */
	PP_RECORD_PROGRESS,	 /* the process was alive, and its open samples lasted, until now */
	PP_RECORD_PROCESS,	 /* first in every file */
	PP_RECORD_SETTINGS,	 /* second in every file, and again at each change */
	PP_RECORD_END,		 /* last in a file that was finished */
	PP_RECORD_MODULE,	 /* an ELF object lies here from this time on */
	PP_RECORD_MODULE_UNLOAD, /* and no longer */
	PP_RECORD_THREAD,	 /* before a thread's first sample, and again when it is renamed */
	PP_RECORD_THREAD_END,	 /* its id may come again, for another thread */
	PP_RECORD_COUNT,	 /* an amount to add to one of enum pp_counter */
	PP_RECORD_NOTE,		 /* a sentence for the user */
	PP_RECORD_CHILD,	 /* this process made another */
	PP_RECORD_CHILD_EXIT,	 /* and waited for it */
	PP_RECORD_EXEC,		 /* this process, or a child that shares its memory, calls exec */
	PP_RECORD_EXEC_FAILED,	 /* cancels the last EXEC of that process id */

	PP_RECORD_BINARY_PART =
		20, /* a part of the file of a module that a reader would not find */

	PP_RECORD_TITLE = 23, /* the process has written a title over its arguments */
	PP_RECORD_PARITY,     /* what restores a damaged block among those before it */

	PP_RECORD_HEAP = 25,   /* how the heap is sampled; the blocks that are live follow */
	PP_RECORD_HEAP_STACK,  /* a place that allocates */
	PP_RECORD_HEAP_EVENTS, /* allocations and frees */
	PP_RECORD_RESIDENT,    /* how much of the process is in RAM */

	PP_RECORD_CODE_LOAD = 32, /* JIT code lies here from this time on, over whatever did */
	PP_RECORD_CODE_MOVE,
	PP_RECORD_CODE_UNLOAD,
	PP_RECORD_RUNTIME,  /* a language runtime was found in the process */
	PP_RECORD_FUNCTION, /* an interpreted function, before the first sample that has it */

	PP_RECORD_COLLECTOR = 44, /* what a sample saw of a collector that announces nothing */

	PP_RECORD_NETTRACE = 48, /* a block of .NET's event stream */
	PP_RECORD_PAUSE,	 /* the runtime held all of its threads */
	PP_RECORD_COLLECTION,	 /* a garbage collection */
	PP_RECORD_COMPILATION,	 /* a method was compiled */
	PP_RECORD_INLINING,	 /* the compiler decided whether to inline a call */
	PP_RECORD_ALLOCATION,	 /* a sampled allocation */

	PP_RECORD_TASK = 64,
	PP_RECORD_ASYNC_REQUEST, /* PREPROF_ASYNC was set */
};

struct pp_sample_end_record {
	uint64_t tid, weight_ns;
	uint64_t runnable_ns; /* for which the thread then waited for a CPU, on the same stack */
	uint64_t goes_on;     /* only the sample ends: the thread has not been woken */
};

/* CPU times count from the start of the file. That of the program leaves out the sampler's. */
struct pp_progress_record {
	uint64_t cpu_ns, sampler_cpu_ns;
	uint64_t new_uid; /* the user, if that is no longer the one in PROCESS; else 0 */
	/*
	 * From outside: that of the descendants which it has waited for since it was first sampled.
	 */
	uint64_t reaped_cpu_ns;
};

struct pp_process_record {
	uint64_t pid, parent_pid;
	uint64_t realtime_ns; /* the time of day at the record's time */
	uint64_t is_fork;     /* the image is a copy of its parent's, not the result of exec */
	uint64_t uid;
	uint64_t tick_ns;  /* the period of the kernel's scheduler tick */
	uint64_t start_ns; /* when the image began: the same in all of its pieces and captures */
	uint64_t piece;	   /* how many files of this image came before */
	uint64_t machine;  /* its CPU, as ELF's e_machine; 0 stands for x86-64 */
	/* From outside: what it, and descendants that it had waited for, used before it was
	 * sampled. */
	uint64_t earlier_cpu_ns;
	struct pp_bytes arguments; /* each ends with a NUL */
	struct pp_bytes host_name;
	struct pp_bytes folder; /* the working directory */
};

enum pp_mode { PP_MODE_CPU, PP_MODE_WALL };

static inline const char *pp_mode_name(enum pp_mode mode)
{
	return mode == PP_MODE_WALL ? "wall" : "cpu";
}

enum pp_engine {
	PP_ENGINE_AUTO,
	PP_ENGINE_PERF,
	PP_ENGINE_TIMER,
	PP_ENGINE_OUTSIDE, /* `preprof` took the samples, by perf events or by stopping threads */
};

struct pp_settings_record {
	uint64_t mode; /* enum pp_mode */
	uint64_t rate_hz;
	uint64_t engine; /* the enum pp_engine asked for; PP_SAMPLE_FROM_PERF tells which ran */
	uint64_t is_paused;
};

enum pp_end_reason {
	PP_END_EXIT,	/* the status is as from waitpid */
	PP_END_STOPPED, /* recording ended before the program did; a note says why */
	PP_END_PIECE,	/* a rotated piece or a capture is over */
	PP_END_GONE,	/* the process ended, and whoever wrote the file could not learn how */
};

/* A file whose last record is an EXEC of its own process is finished too. */
struct pp_end_record {
	uint64_t reason; /* enum pp_end_reason */
	uint64_t status;
};

/*
 * What tells a module's file from a rebuild of it; see format/files/binary_keys.h. If the process
 * could not read the file, `size` is 0, and `time_ns` is when the module was seen.
 */
struct pp_fingerprint {
	uint64_t size;
	uint64_t time_ns;   /* its st_mtime, since 1970 */
	uint64_t hash;	    /* of both of its ends; 0 if there is none */
	uint64_t code_hash; /* of parts that strip keeps; 0 if it has a build id */
};

/* MODULE_UNLOAD has the start alone. */
struct pp_module_record {
	uint64_t start_avma, end_avma;
	uint64_t bias; /* what the loader added to the addresses in the file */
	uint64_t is_preprof;
	struct pp_fingerprint file;
	uint64_t is_fleeting; /* a reader may not find it at its path, so the process copies it */
	struct pp_bytes path, build_id;
	struct pp_bytes image; /* the whole file, for the vDSO */
};

/* The parts of a copy are numbered from 0, and the one at offset 0 is the last. Gaps are zeros. */
struct pp_binary_part_record {
	uint64_t number, offset, file_size;
	struct pp_bytes name; /* of the copy, as format/files/binary_keys.h has it */
	struct pp_bytes bytes;
};

/* The time of a thread's first THREAD record is its start. THREAD_END has the id alone. */
struct pp_thread_record {
	uint64_t tid;
	struct pp_bytes name;
};

enum pp_counter {
	PP_COUNT_LOST_SAMPLES,
	PP_COUNT_LOST_NS,
	PP_COUNT_LOST_RECORDS,	    /* records other than samples */
	PP_COUNT_TIMER_FALLBACKS,   /* threads that were refused a perf event */
	PP_COUNT_UNSAMPLED_THREADS, /* threads that could not be signalled, for a time or at all */
	PP_COUNT_THROTTLES,	    /* periods in which the cgroup's CPU limit throttled it */
	PP_COUNT_THROTTLED_NS,
	PP_COUNT_IN_STEP_THREADS, /* threads on the timer that the ticks met unevenly */
	PP_COUNT_IN_STEP_NS,	  /* their CPU time while that was so */
	PP_COUNT_LOST_HEAP_SAMPLES,
	PP_COUNT_LOST_HEAP_BYTES,     /* about how many bytes they stood for */
	PP_COUNT_STACKLESS_SYSTEM_NS, /* system time, on a kernel where timers are on user time */
	PP_COUNTERS,
};

struct pp_count_record {
	uint64_t counter; /* enum pp_counter */
	uint64_t amount;
};

struct pp_note_record {
	uint64_t error; /* an errno, or 0 */
	struct pp_bytes text;
};

/* Empty if the process has its first argument back. */
struct pp_title_record {
	struct pp_bytes text;
};

/* See parity.h. */
struct pp_parity_record {
	uint64_t group_size;	/* how many bytes it covers, which end where its block begins */
	uint64_t previous_size; /* of the PARITY block that precedes those bytes; or 0 */
	struct pp_bytes bytes;
};

/* What keeps a child, or the program that a process executes, out of the run. */
enum pp_obstacle {
	PP_OBSTACLE_NONE, /* that is known */
	PP_OBSTACLE_STATIC,
	PP_OBSTACLE_SETUID,
	PP_OBSTACLE_SETGID,
	PP_OBSTACLE_CAPABILITIES,
	PP_OBSTACLE_32_BIT,
	PP_OBSTACLE_MUSL,
	PP_OBSTACLE_NO_PRELOAD, /* LD_PRELOAD no longer names the library */
	PP_OBSTACLE_OTHER_RUN,	/* its variables name another run, or none */
	PP_OBSTACLE_KEPT_OUT,	/* the library could harm it */
	PP_OBSTACLE_LIBRARY,	/* it cannot read the library */
	PP_OBSTACLE_FOLDER,	/* it cannot write to the run */
	PP_OBSTACLE_SANDBOX,
	PP_OBSTACLE_ONLY_EXITED, /* a child of vfork that ran no program: nothing is missing */
	PP_OBSTACLE_REFUSED,	 /* the kernel does not let it be sampled from outside */
	PP_OBSTACLES,
};

/* For CHILD, CHILD_EXIT, EXEC and EXEC_FAILED. Status and CPU time are in CHILD_EXIT alone. */
struct pp_child_record {
	uint64_t pid, status, cpu_ns;
	uint64_t obstacle; /* enum pp_obstacle, in CHILD and EXEC */
	struct pp_bytes arguments, path;
};

enum pp_runtime_id {
	PP_RUNTIME_OTHER, /* a perf map or jitdump of an unknown writer */
	PP_RUNTIME_API,
	PP_RUNTIME_CORECLR,
	PP_RUNTIME_MONO,
	PP_RUNTIME_HOTSPOT,
	PP_RUNTIME_NODE,
	PP_RUNTIME_CPYTHON,
	PP_RUNTIME_PHP,
	PP_RUNTIME_RUBY,
	PP_RUNTIME_PERL,
	PP_RUNTIME_GDB_JIT, /* any JIT that describes its code through gdb's interface */
};

enum { PP_RUNTIME_LAST = PP_RUNTIME_GDB_JIT };
_Static_assert(PP_RUNTIME_LAST < 31, "a set of runtimes has a bit for each, in an int");

struct pp_runtime_record {
	uint64_t id;	  /* enum pp_runtime_id */
	uint64_t is_read; /* it is an interpreter, and samples have its frames */
	struct pp_bytes version;
};

enum {
	PP_CODE_TIME_IS_LATE = 1, /* the time is when it was noticed; the code is older */
	PP_CODE_IS_STUB = 2,	  /* the runtime's glue, not a method */
	/*
	 * Interpreted, so no CPU runs it. After a move its old address still names it, until other
	 * code comes there, since a collector updates the frames later.
	 */
	PP_CODE_IS_BYTECODE = 4,
};

/* For CODE_LOAD and CODE_MOVE. CODE_UNLOAD has the address alone. */
struct pp_code_record {
	uint64_t avma, size;
	uint64_t runtime; /* enum pp_runtime_id */
	uint64_t flags;
	uint64_t new_avma;    /* of a move */
	struct pp_bytes name; /* as the runtime spells it */
	struct pp_bytes bytes;
	struct pp_bytes lines; /* rows by rising offset: ULEB offset, ULEB line, file name, NUL */
	struct pp_bytes unwinding; /* the body of a jitdump unwinding record */
	/*
	 * Which methods are inlined where. First a ULEB count of methods, and for each a name and a
	 * file, both NUL-terminated. Then rows of ULEBs, which cover the code from its start
	 * without gaps: a length in bytes, how many outer scopes stay from the row before, how many
	 * scopes follow, and for each of those a method's index and a line.
	 */
	struct pp_bytes inlines;
};

enum { PP_RECORD_MAX_WORDS = 16 };

/* The type says which member of the union is in use. Blobs are borrowed. */
struct pp_record {
	uint32_t type;	  /* enum pp_record_type; a file may hold others */
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	union {
		uint64_t words[PP_RECORD_MAX_WORDS]; /* for layout.h alone */
		struct pp_sample_end_record sample_end;
		struct pp_progress_record progress;
		struct pp_process_record process;
		struct pp_settings_record settings;
		struct pp_end_record end;
		struct pp_module_record module;
		struct pp_binary_part_record binary_part;
		struct pp_thread_record thread;
		struct pp_count_record count;
		struct pp_note_record note;
		struct pp_title_record title;
		struct pp_parity_record parity;
		struct pp_child_record child;
		struct pp_heap_record heap;
		struct pp_heap_stack_record heap_stack;
		struct pp_heap_events_record heap_events;
		struct pp_resident_record resident;
		struct pp_code_record code;
		struct pp_runtime_record runtime;
		struct pp_function_record function;
		struct pp_nettrace_record nettrace;
		struct pp_pause_record pause;
		struct pp_collection_record collection;
		struct pp_collector_record collector;
		struct pp_compilation_record compilation;
		struct pp_inlining_record inlining;
		struct pp_allocation_record allocation;
		struct pp_task_record task;
	};
};

#endif
