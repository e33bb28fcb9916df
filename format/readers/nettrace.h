/*
 * .NET's nettrace format, versions 4 to 6, as a list of events in order of time.
 *
 * This knows no provider. A consumer picks events by their type and reads the payload with a
 * cursor and the helpers below. Payloads and stacks are borrowed from the bytes that were given,
 * which must outlive the trace.
 */
#ifndef PP_FORMAT_READERS_NETTRACE_H
#define PP_FORMAT_READERS_NETTRACE_H

#include "format/dotnet/nettrace_events.h"
#include "format/dotnet/nettrace_frame.h"

#include <glib.h>

struct pp_nettrace_type {
	const char *provider; /* "System.Threading.Tasks.TplEventSource" */
	const char *name;     /* empty for the runtime's own events */
	uint32_t id;
	uint32_t version;
};

/* From format 6 on, a trace describes its threads, which may be of several processes. */
struct pp_nettrace_thread {
	uint32_t pid, tid; /* or 0 */
	const char *name;  /* or "" */
};

struct pp_nettrace_event {
	uint64_t time_ns; /* on Linux, CLOCK_MONOTONIC */
	const struct pp_nettrace_type *type;
	const struct pp_nettrace_thread *thread; /* or NULL */
	struct pp_bytes payload;
	struct pp_bytes stack; /* addresses of `pointer_size` bytes, innermost first */
	uint32_t tid;	       /* the thread that the event is about */
	uint32_t lost_before;  /* events that its writer dropped since its previous one */
};

struct pp_nettrace {
	GArray *events; /* struct pp_nettrace_event; in order after pp_nettrace_finish */
	uint64_t start_ns;
	uint64_t realtime_ns; /* the time of day at `start_ns` */
	uint64_t sample_period_ns;
	uint64_t lost_events;	 /* dropped by the runtime, for want of buffer space */
	uint64_t damaged_blocks; /* skipped, wholly or from some event on */
	uint32_t pid;
	uint32_t pointer_size; /* 4 or 8; 0 until a Trace block has come */
	bool is_complete;      /* a file that ends with its end mark */
	struct pp_nettrace_state *state;
};

#define PP_NETTRACE_ERROR (pp_nettrace_error_quark())
enum { PP_NETTRACE_ERROR_DAMAGED, PP_NETTRACE_ERROR_VERSION };
GQuark pp_nettrace_error_quark(void);

/*
 * Read a whole file's bytes. Damage after the header costs only what follows it and leaves
 * `is_complete` false. Fails for another version, naming it, or for want of a header.
 */
struct pp_nettrace *pp_nettrace_parse(struct pp_bytes file, GError **error);

/*
 * Or build a trace from blocks, of one session or of several in turn, and then finish it.
 * `is_copy` marks a block repeated for a reader that joins late: events before it are not lost.
 */
struct pp_nettrace *pp_nettrace_create(void);
void pp_nettrace_add_block(struct pp_nettrace *trace, enum pp_nettrace_block_kind kind,
			   struct pp_bytes body, bool is_copy);
void pp_nettrace_finish(struct pp_nettrace *trace);

/* Drop the events of all other processes. */
void pp_nettrace_keep_process(struct pp_nettrace *trace, uint32_t pid);

void pp_nettrace_destroy(struct pp_nettrace *trace);
typedef struct pp_nettrace pp_nettrace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_nettrace, pp_nettrace_destroy)

static inline const struct pp_nettrace_event *pp_nettrace_event(const struct pp_nettrace *trace,
								size_t index)
{
	return &g_array_index(trace->events, struct pp_nettrace_event, index);
}

static inline uint32_t pp_nettrace_pid(const struct pp_nettrace *trace,
				       const struct pp_nettrace_event *event)
{
	return event->thread && event->thread->pid ? event->thread->pid : trace->pid;
}

static inline struct pp_cursor pp_nettrace_payload(const struct pp_nettrace_event *event)
{
	return pp_cursor_over(event->payload.data, event->payload.size);
}

/*
 * The same as UTF-8, to be freed with g_free. Never NULL: in invalid text every surrogate becomes
 * U+FFFD.
 */
char *pp_nettrace_text(struct pp_cursor *cursor);

#endif
