/*
 * The recent part of one file of a recording that is still being written. Of what is older, only
 * what still holds is kept: the process, its threads, modules and code, and waits that go on. So
 * memory follows what the process has now, not how long it has run.
 */
#ifndef PP_ANALYZE_INPUT_RECENT_RECORDS_H
#define PP_ANALYZE_INPUT_RECENT_RECORDS_H

#include "analyze/model/recording.h"

struct pp_recent_records *pp_recent_records_create(void);
void pp_recent_records_destroy(struct pp_recent_records *recent);

/*
 * Both copy what they keep, and must be called in the file's order. `now_ns` is when it was read,
 * by the reader's clock, which need not be the file's.
 */
void pp_recent_records_add(struct pp_recent_records *recent, const struct pp_record *record,
			   uint64_t now_ns);
void pp_recent_records_add_sample(struct pp_recent_records *recent,
				  const struct pp_stream_sample *sample, uint32_t shared,
				  uint64_t now_ns);

/* Let go of what was read before this time. Returns whether anything recent is left. */
bool pp_recent_records_expire(struct pp_recent_records *recent, uint64_t before_ns);

/* Its process, or 0 if that is not yet known. */
uint32_t pp_recent_records_pid(const struct pp_recent_records *recent);

/* Whether it has an END record. */
bool pp_recent_records_have_ended(const struct pp_recent_records *recent);

/*
 * Add it to a recording that is not yet finished. Returns its image, or NULL if it has none yet.
 * `from_ns` is a time of the reader's, and becomes that time by the image's clock.
 */
struct pp_image *pp_recent_records_replay(struct pp_recent_records *recent,
					  struct pp_recording *recording, const char *path,
					  uint64_t *from_ns);

#endif
