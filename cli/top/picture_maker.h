/*
 * Makes pictures of the last seconds of a growing run, on a thread of its own, since reading the
 * symbols of a large binary takes longer than a key or a signal should wait.
 */
#ifndef PP_CLI_TOP_PICTURE_MAKER_H
#define PP_CLI_TOP_PICTURE_MAKER_H

#include "analyze/model/load_options.h"
#include "output/views/top_view.h"

/* `options` is borrowed. The maker consumes the run, as analyze/input/run_window.h says. */
struct pp_picture_maker *pp_picture_maker_create(const char *run,
						 const struct pp_load_options *options);

/* Waits for the picture that is being made. */
void pp_picture_maker_destroy(struct pp_picture_maker *maker);

/*
 * Begin a picture of the time from `from_ns` on, by CLOCK_MONOTONIC. If it is not `wanted`, the run
 * is only consumed. The maker must not be busy.
 */
void pp_picture_maker_begin(struct pp_picture_maker *maker, uint64_t from_ns, bool is_wanted);

/* From begin to take. */
bool pp_picture_maker_is_busy(const struct pp_picture_maker *maker);

/* Becomes readable when take would not wait. */
int pp_picture_maker_descriptor(const struct pp_picture_maker *maker);

/* NULL if none was begun or wanted, or if nothing has been recorded yet. */
struct pp_top_picture *pp_picture_maker_take(struct pp_picture_maker *maker);

#endif
