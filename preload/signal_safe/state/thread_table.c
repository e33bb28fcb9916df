#include "preload/signal_safe/state/thread_table.h"

struct pp_thread_table pp_threads;

void pp_thread_publish(struct pp_thread *thread)
{
	thread->state = PP_THREAD_LIVE;
	pp_threads.starting--;
}

bool pp_thread_track(struct pp_thread *thread)
{
	uint32_t state = thread->state;

	if (state == PP_THREAD_LIVE &&
	    atomic_compare_exchange_strong(&thread->state, &state,
					   PP_THREAD_LIVE | PP_THREAD_TRACKED))
		return true;
	return state & PP_THREAD_TRACKED;
}

bool pp_thread_begin_ending(struct pp_thread *thread)
{
	return atomic_fetch_or(&thread->state, PP_THREAD_ENDING) & PP_THREAD_TRACKED;
}

struct pp_thread *pp_thread_find(uint32_t tid)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread->tid == tid && thread->state != 0 && !(thread->state & PP_THREAD_ENDED))
			return thread;
	}
	return NULL;
}

bool pp_thread_is_alone(void)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread != pp_self && thread->state && !(thread->state & PP_THREAD_ENDING))
			return false;
	}
	return pp_self && pp_threads.starting == 0;
}
