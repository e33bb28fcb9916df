/*
 * The PREPROF_* variables: their names, values and defaults. Needs no library.
 * Letter case and surrounding white space do not matter, except in paths. Empty means the default.
 */
#ifndef PP_FORMAT_SETTINGS_SETTINGS_H
#define PP_FORMAT_SETTINGS_SETTINGS_H

#include "format/stream/records.h"

/* The second is all of the first, and samples the heap too. */
#define PP_LIBRARY "libpreprof.so"
#define PP_HEAP_LIBRARY "libpreprof-heap.so"

enum { PP_RATE_DEFAULT_HZ = 997, PP_RATE_MAX_HZ = 20000, PP_KEEP_MAX = 1000000 };

enum { PP_HEAP_DEFAULT_INTERVAL_BYTES = 512 << 10, PP_HEAP_MAX_INTERVAL_BYTES = 1 << 30 };

/* Paths are borrowed, and NULL if unset. */
struct pp_settings {
	const char *output;
	const char *socket_dir;
	const char *jitdump_dir;
	uint64_t rotate_ns;	      /* 0 for no rotation */
	uint32_t heap_interval_bytes; /* 0 for the default */
	uint32_t keep;		      /* 0 for all */
	uint32_t rate_hz;
	uint32_t mode;	   /* enum pp_mode */
	uint32_t engine;   /* enum pp_engine */
	uint32_t unwind;   /* enum pp_unwind_method */
	uint32_t runtimes; /* a bit for each enum pp_runtime_id */
	uint32_t events;   /* enum pp_event_kind */
	bool paused;
	bool async;
	bool heap, no_heap; /* with neither, it depends on which library is loaded */
	bool no_jitdump;
};

struct pp_setting {
	const char *variable;
	const char *expected; /* completes "it must be ..." */
	bool (*parse)(struct pp_settings *settings, struct pp_bytes text);
};

/* Ends with a NULL variable. */
extern const struct pp_setting pp_settings_table[];

struct pp_settings pp_settings_default(void);

/* NULL if the value is good; otherwise what it must be. */
const char *pp_settings_set(struct pp_settings *settings, const char *variable, const char *value);

/* Whether the variables ask for the heap. An interval alone does. */
static inline bool pp_settings_want_heap(const struct pp_settings *settings)
{
	return settings->heap || (settings->heap_interval_bytes > 0 && !settings->no_heap);
}

static inline uint32_t pp_settings_heap_interval(const struct pp_settings *settings)
{
	return settings->heap_interval_bytes ?: PP_HEAP_DEFAULT_INTERVAL_BYTES;
}

/* A number, which may have a fraction, and ms, s, m, min, h or d. Seconds if there is no unit. */
bool pp_settings_duration(const char *text, uint64_t *ns_ret);

#endif
