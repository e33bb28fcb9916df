/* Writing the queue of records, and the counters, to the sinks. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_RECORD_QUEUED_H
#define PP_PRELOAD_SAMPLER_RECORD_QUEUED_H

/* An EXEC of this very process is held back: it finishes a file only as its last record. */
void pp_queued_write(void);

/* Write that EXEC now, if there is one. */
void pp_queued_write_exec(void);

#endif
