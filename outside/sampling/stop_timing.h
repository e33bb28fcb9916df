/* When a thread is asked to stop, and when stops take the place of perf's samples. */
#ifndef PP_OUTSIDE_SAMPLING_STOP_TIMING_H
#define PP_OUTSIDE_SAMPLING_STOP_TIMING_H

#include "outside/sampling/model.h"

/* Whether its samples come from stops alone just now. */
bool pp_is_sampled_by_stops(const struct pp_outside_thread *thread, uint64_t now_ns);

/* Whether it is like those that end before perf samples them, and so wants an early stop. */
bool pp_may_be_missed(const struct pp_outside_thread *thread);

/* Whether it has time for which it is to be stopped, when it is found running. */
bool pp_stop_is_wanted(const struct pp_outside_thread *thread, uint64_t now_ns);

/* False for a while after a refusal, and at the image's end. */
bool pp_stops_may_be_tried(const struct pp_sampled_image *image, uint64_t now_ns);

/* At each look: whether it has been asked to stop, and has yet to. */
bool pp_stop_is_awaited(struct pp_outside_thread *thread);

/* If not, either of these may ask it: the first in any case, the second if that is due. */
void pp_stop_ask(struct pp_outside_thread *thread, uint64_t now_ns);
void pp_stop_ask_if_due(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns);

/* The stop is over. `before` are its clocks from when it was asked. */
void pp_stop_note_end(struct pp_outside_thread *thread, struct pp_task_clocks before,
		      uint64_t now_ns);

/* perf's samples will not do: for this thread, or for those that begin next. */
void pp_stops_take_over(struct pp_outside_thread *thread, uint64_t now_ns);
void pp_stops_take_new_threads(struct pp_sampled_image *image, uint64_t now_ns);

/* A stop has found more stack than perf would copy. */
void pp_stops_keep(struct pp_outside_thread *thread, uint64_t now_ns);

#endif
