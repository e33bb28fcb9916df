/* The head and the tables of `preprof top`, as plain lines for a screen or a file. */
#ifndef PP_OUTPUT_VIEWS_TOP_VIEW_H
#define PP_OUTPUT_VIEWS_TOP_VIEW_H

#include "output/views/health_notes.h"
#include "output/views/rows.h"

/* A profile of the last seconds, and what is worked out from it once. */
typedef struct pp_top_picture {
	struct pp_profile *profile;
	struct pp_health *health;
	struct pp_health_notes *notes;
	uint64_t span_ns;	 /* how long a time it covers */
	struct pp_split *splits; /* by thread */
	GArray *threads;	 /* struct pp_rank, the busiest first */
} pp_top_picture;

/* Takes `profile`, whose processes may still be running. */
struct pp_top_picture *pp_top_picture_create(struct pp_profile *profile);
void pp_top_picture_destroy(struct pp_top_picture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_top_picture, pp_top_picture_destroy)

/* A thread, from one picture to the next. All zeros is none. */
struct pp_thread_key {
	uint32_t pid, tid;
};

static inline bool pp_thread_key_equal(struct pp_thread_key one, struct pp_thread_key other)
{
	return one.pid == other.pid && one.tid == other.tid;
}

/* The thread in this row of the threads' table. */
struct pp_thread_key pp_top_thread_at(const struct pp_top_picture *picture, size_t row);

enum pp_top_order { PP_TOP_BY_SELF, PP_TOP_BY_TOTAL, PP_TOP_BY_NAME };

/* Which rows of a table to print. */
struct pp_row_range {
	size_t first, count;
};

/* One line, to be freed: the time covered, the mode, the samples, and what was cut or lost. */
char *pp_top_summary(const struct pp_top_picture *picture);

/*
 * Each prints a row of titles, and then rows. The functions are those of `thread`, unless that is
 * none, and the number of all their rows is returned.
 */
size_t pp_top_print_functions(const struct pp_top_picture *picture, enum pp_top_order order,
			      struct pp_thread_key thread, struct pp_row_range rows,
			      const struct pp_terminal *terminal);
void pp_top_print_threads(const struct pp_top_picture *picture, struct pp_row_range rows,
			  const struct pp_terminal *terminal);

/* All of it with its notes, and the first rows of each table, for output that is no screen. */
void pp_top_print(const struct pp_top_picture *picture, enum pp_top_order order,
		  const struct pp_terminal *terminal);

#endif
