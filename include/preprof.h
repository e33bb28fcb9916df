/*
 * preprof.h: tell the preprof profiler what it cannot see for itself. See preprof(3).
 *
 * For C99 and C++11 or later. There is nothing to link: the calls look for a preloaded
 * libpreprof.so once, and do nothing without one. With PREPROF_DISABLE defined, and on systems
 * that preprof does not support, they compile to nothing. You may copy this file into your project.
 *
 * Any thread may make any call. No call fails or changes errno, and all copy what they are given.
 * In a structure, zero means "not given": clear it, then set what you know. Structures and the
 * table of functions only grow at their ends, so any version of this file works with any library.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef PREPROF_H
#define PREPROF_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The code from `offset` up to the next row's offset was made from this line. */
struct preprof_line {
	uint32_t offset;
	uint32_t line;
	const char *file; /* NULL for that of the row before */
};

enum { PREPROF_CODE_STUB = 1 /* the runtime's glue, not a function of the program */ };

struct preprof_code {
	const char *name;
	const void *address; /* where it runs; it must be readable unless `bytes` is given */
	size_t size;
	const struct preprof_line *lines; /* by rising offset */
	size_t line_count;
	/*
	 * One CIE and one FDE in the form of .eh_frame. The FDE is taken to begin at `address`,
	 * whatever it says. Code that keeps a frame pointer needs none.
	 */
	const void *eh_frame;
	size_t eh_frame_size;
	/*
	 * How many bytes after the code, moved or not, hold no other code. perf unwinds by
	 * `eh_frame` only if it has eh_frame_size + 32 of them. preprof needs none, and never
	 * touches them.
	 */
	size_t gap_size;
	const void *bytes; /* a readable copy of the code */
	uint64_t flags;
};

/* A time in which the runtime held all of its threads. Times are those of preprof_now(). */
struct preprof_suspension {
	uint64_t start_ns;   /* when they were asked to stop */
	uint64_t stopped_ns; /* when the last had stopped */
	uint64_t end_ns;     /* 0 for now */
};

enum {
	PREPROF_COLLECTION_BLOCKING,
	PREPROF_COLLECTION_BACKGROUND, /* the program runs for most of it */
	PREPROF_COLLECTION_FOREGROUND  /* a blocking one inside a background one */
};

/* For the fields called `known`: these numbers are meant even if they are 0. */
enum {
	PREPROF_KNOWN_GENERATION = 1,
	PREPROF_KNOWN_HEAP_AFTER = 2,
	PREPROF_KNOWN_PROMOTED = 4,
	PREPROF_KNOWN_ALLOCATED = 8
};

struct preprof_collection {
	uint64_t start_ns;
	uint64_t end_ns; /* 0 for now */
	const char *reason;
	uint32_t type;	     /* PREPROF_COLLECTION_* */
	uint32_t generation; /* the oldest that was collected; 0 is the youngest */
	uint64_t number;     /* 0 to have collections counted from 1 */
	uint64_t heap_after_bytes;
	uint64_t promoted_bytes;
	uint64_t allocated_bytes; /* since the collection before */
	uint64_t known;		  /* PREPROF_KNOWN_* */
};

enum { PREPROF_COMPILATION_FOREGROUND = 1, PREPROF_COMPILATION_BACKGROUND = 2 };

struct preprof_compilation {
	uint64_t start_ns;
	uint64_t end_ns; /* 0 for now */
	const char *name;
	const char *module;
	const char *tier;
	uint64_t bytecode_size;
	uint64_t native_size;
	uint64_t flags; /* PREPROF_COMPILATION_FOREGROUND if the program waited for the code */
};

/* A piece of asynchronous work. 0 is no task, and is what all calls give without preprof. */
typedef uint64_t preprof_task;

/*
 * What the library exports, as the symbol `preprof_interface`, for bindings in other languages.
 * An entry may be used if it lies within `size`. Structures are passed with their sizes.
 */
struct preprof_functions {
	size_t size;
	uint64_t (*now)(void);
	void (*pause)(void);
	void (*resume)(void);
	void (*code_load)(const struct preprof_code *, size_t);
	void (*code_move)(const void *, const void *);
	void (*code_unload)(const void *);
	void (*managed_enter)(void);
	void (*managed_leave)(void);
	void (*trap_begin)(void);
	void (*trap_end)(void);
	void (*report_suspension)(const struct preprof_suspension *, size_t);
	void (*report_collection)(const struct preprof_collection *, size_t);
	void (*report_compilation)(const struct preprof_compilation *, size_t);
	void (*report_inlining)(const char *, const char *, const char *);
	void (*report_allocation)(const char *, uint64_t);
	preprof_task (*task_create)(const char *, preprof_task);
	void (*task_resume)(preprof_task);
	void (*task_switch)(preprof_task);
	void (*task_suspend)(void);
	void (*task_complete)(preprof_task);
	preprof_task (*task_current)(void);
};

/* Names that end in an underscore are this file's own. */
#ifdef __cplusplus
#define PREPROF_NULL_ nullptr
#define PREPROF_TABLE_(pointer) static_cast<const struct preprof_functions *>(pointer)
#else
#define PREPROF_NULL_ NULL
#define PREPROF_TABLE_(pointer) ((const struct preprof_functions *)(pointer))
#endif

#if defined(__linux__) && defined(__GNUC__) && !defined(PREPROF_DISABLE)
#define PREPROF_INLINE_ static inline __attribute__((always_inline))

/*
 * Some linkers make a weak reference to the table itself 0 for good, hence dlsym. The references
 * to that are weak so that static programs, and those for an old C library, link as they did.
 */
static void *preprof_dlsym_(void *, const char *) __attribute__((weakref("dlsym")));
static char *preprof_dlerror_(void) __attribute__((weakref("dlerror")));

/* The table, or the address of this variable if there is none, or NULL before the search. */
static const void *preprof_found_;

/* Run at start-up, so that later calls need no lock and are safe in signal handlers. */
static __attribute__((constructor, noinline, cold)) void preprof_search_(void)
{
	int saved_errno = errno;
	const void *found = PREPROF_NULL_;

	if (preprof_dlsym_ && preprof_dlerror_) {
		found = preprof_dlsym_(PREPROF_NULL_, "preprof_interface");
		if (!found)
			preprof_dlerror_();
	}
	__atomic_store_n(&preprof_found_, found ? found : &preprof_found_, __ATOMIC_RELAXED);
	errno = saved_errno;
}

/* The table, if it has the entry at `offset`. */
PREPROF_INLINE_ const struct preprof_functions *preprof_table_(size_t offset)
{
	const void *found = __atomic_load_n(&preprof_found_, __ATOMIC_RELAXED);

	if (__builtin_expect(found == &preprof_found_, 1))
		return PREPROF_NULL_;
	if (__builtin_expect(!found, 0)) {
		preprof_search_();
		found = __atomic_load_n(&preprof_found_, __ATOMIC_RELAXED);
	}
	return found != &preprof_found_ && PREPROF_TABLE_(found)->size > offset
		       ? PREPROF_TABLE_(found)
		       : PREPROF_NULL_;
}
#else
#define PREPROF_INLINE_ static inline

PREPROF_INLINE_ const struct preprof_functions *preprof_table_(size_t offset)
{
	(void)offset;
	return PREPROF_NULL_;
}
#endif

#define PREPROF_FIND_(entry)                                                                       \
	const struct preprof_functions *preprof_ =                                                 \
		preprof_table_(offsetof(struct preprof_functions, entry))
#define PREPROF_CALL_(entry, arguments)                                                            \
	PREPROF_FIND_(entry);                                                                      \
	if (preprof_)                                                                              \
	preprof_->entry arguments
#define PREPROF_RETURN_(entry, arguments)                                                          \
	PREPROF_FIND_(entry);                                                                      \
	return preprof_ ? preprof_->entry arguments : 0

/* Whether libpreprof.so is loaded. If not, line tables and names need not be made. */
PREPROF_INLINE_ int preprof_is_present(void)
{
	return preprof_table_(0) != PREPROF_NULL_;
}

/* CLOCK_MONOTONIC in nanoseconds, or 0 without preprof. */
PREPROF_INLINE_ uint64_t preprof_now(void)
{
	PREPROF_RETURN_(now, ());
}

/* Stop and start sampling, for all threads. The calls do not nest. See also PREPROF_PAUSED. */
PREPROF_INLINE_ void preprof_pause(void)
{
	PREPROF_CALL_(pause, ());
}

PREPROF_INLINE_ void preprof_resume(void)
{
	PREPROF_CALL_(resume, ());
}

/* Call this once the code is in place and before it runs. It replaces any code that it overlaps. */
PREPROF_INLINE_ void preprof_code_load(const struct preprof_code *code)
{
	PREPROF_CALL_(code_load, (code, sizeof(*code)));
}

/* The code that was loaded at `from` runs at `to` from now on. */
PREPROF_INLINE_ void preprof_code_move(const void *from, const void *to)
{
	PREPROF_CALL_(code_move, (from, to));
}

PREPROF_INLINE_ void preprof_code_unload(const void *address)
{
	PREPROF_CALL_(code_unload, (address));
}

/*
 * What the calling thread does from now on: it runs the program's managed code; it runs anything
 * else; it is held by the runtime on its way through or back to managed code; it runs managed code
 * again. Each is a store to a thread-local variable, and async-signal-safe. They do not nest.
 */
PREPROF_INLINE_ void preprof_managed_enter(void)
{
	PREPROF_CALL_(managed_enter, ());
}

PREPROF_INLINE_ void preprof_managed_leave(void)
{
	PREPROF_CALL_(managed_leave, ());
}

PREPROF_INLINE_ void preprof_trap_begin(void)
{
	PREPROF_CALL_(trap_begin, ());
}

PREPROF_INLINE_ void preprof_trap_end(void)
{
	PREPROF_CALL_(trap_end, ());
}

/*
 * For `preprof gc` and `preprof jit`. Report each thing when it is over, on the thread that did
 * it. A blocking collection that no suspension overlaps counts as its own.
 */
PREPROF_INLINE_ void preprof_report_suspension(const struct preprof_suspension *suspension)
{
	PREPROF_CALL_(report_suspension, (suspension, sizeof(*suspension)));
}

PREPROF_INLINE_ void preprof_report_collection(const struct preprof_collection *collection)
{
	PREPROF_CALL_(report_collection, (collection, sizeof(*collection)));
}

PREPROF_INLINE_ void preprof_report_compilation(const struct preprof_compilation *compilation)
{
	PREPROF_CALL_(report_compilation, (compilation, sizeof(*compilation)));
}

/* While `method` is compiled. `refusal` is NULL if `callee` was inlined, or else says why not. */
PREPROF_INLINE_ void preprof_report_inlining(const char *method, const char *callee,
					     const char *refusal)
{
	PREPROF_CALL_(report_inlining, (method, callee, refusal));
}

/* A sampled allocation, which stands for all `bytes` since the last: report one in 100 KB or so. */
PREPROF_INLINE_ void preprof_report_allocation(const char *type, uint64_t bytes)
{
	PREPROF_CALL_(report_allocation, (type, bytes));
}

/*
 * A task whose time is shown under `parent`, the task that awaits or caused it, or 0 for a root.
 * Name kinds of work ("GET /users"), not single ones ("request 1234"). A task may outlive its
 * parent. No call on tasks takes a lock, and only the first creation makes a system call.
 */
PREPROF_INLINE_ preprof_task preprof_task_create(const char *name, preprof_task parent)
{
	PREPROF_RETURN_(task_create, (name, parent));
}

/*
 * This thread runs `task` until the matching preprof_task_suspend(). Call both from the function
 * that calls into the task: it and its callers are the scheduler, which views replace by the task
 * and its parents. Pairs may nest.
 */
PREPROF_INLINE_ void preprof_task_resume(preprof_task task)
{
	PREPROF_CALL_(task_resume, (task));
}

/* Go on with another task without a return to the scheduler, as in a symmetric transfer. */
PREPROF_INLINE_ void preprof_task_switch(preprof_task task)
{
	PREPROF_CALL_(task_switch, (task));
}

PREPROF_INLINE_ void preprof_task_suspend(void)
{
	PREPROF_CALL_(task_suspend, ());
}

/* The task will not be resumed again, nor be the parent of a new one. It may still be running. */
PREPROF_INLINE_ void preprof_task_complete(preprof_task task)
{
	PREPROF_CALL_(task_complete, (task));
}

/* The task that this thread runs, or 0. */
PREPROF_INLINE_ preprof_task preprof_task_current(void)
{
	PREPROF_RETURN_(task_current, ());
}

#ifdef __cplusplus
}
#endif

#endif
