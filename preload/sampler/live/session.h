/*
 * The sessions of live captures: sinks that stream to a client's connection. Context: the sampler.
 *
 * Nothing here waits for a client while the program runs. What a client has not read is held in a
 * buffer of its own; while that is full, its samples are dropped and counted.
 */
#ifndef PP_PRELOAD_SAMPLER_LIVE_SESSION_H
#define PP_PRELOAD_SAMPLER_LIVE_SESSION_H

#include "format/control/control.h"
#include "preload/signal_safe/state/component.h"

struct pp_session_request {
	uint32_t rate_hz;
	enum pp_mode mode;
	uint32_t buffer_mb;
	bool wants_rundown;
	char forks[PP_CONTROL_FORKS_DIGITS + 1]; /* empty unless forked children carry it on */
};

/* Take `fd`; a later round answers its request and begins the stream. False if there is no room. */
bool pp_session_begin(int fd, const struct pp_session_request *request);

/* False if no capture has this id. */
bool pp_session_stop(uint64_t id);

unsigned pp_sessions_count(void);

/* When they next need a round, or PP_NEVER. */
uint64_t pp_sessions_next_ns(void);

/* The server calls these from its own hooks of the same names. */
void pp_sessions_attach(void);
void pp_sessions_poll(uint64_t now_ns);
void pp_sessions_detach(enum pp_detach_reason reason);
void pp_sessions_after_fork(void);

#endif
