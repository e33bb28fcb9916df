/*
 * The title that a server writes over its arguments for ps to show, such as "postgres: walwriter".
 * No call announces one, so it is looked for at each round and at the end. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_TITLE_H
#define PP_PRELOAD_SAMPLER_RECORD_TITLE_H

/* Write the title to the sinks if it is new. */
void pp_title_look(void);

#endif
