/*
 * Rescuing the modules that a reader will not find at their paths: those from a deleted file, a
 * memfd, a jail or another mount namespace, and those whose file goes while they run. The run's
 * folder gets one copy for all of its processes and pieces. A live capture, and the file of a
 * process that cannot reach the folder, carry their own. Context: the sampler.
 */
#include "format/settings/settings.h"
#include "preload/sampler/binaries/module_file.h"
#include "preload/sampler/copies/copy.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/disk/retention.h"
#include "preload/sampler/record/catalog.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

#define COPY_REST_NS (10 * PP_MS_NS)

/* Half of what a capture may hold for its client by default. */
enum { SINK_ROOM_BYTES = 32 << 20 };

static uint64_t room[PP_MAX_SINKS];
static uint64_t check_due_ns; /* 0 before the first round */
static bool has_told_of_limit;

static bool removes_pieces(void)
{
	return pp_process.settings.rotate_ns || pp_process.settings.keep;
}

static void send(struct pp_sink *sink, const struct pp_module_record *module,
		 struct pp_rescue_state *state)
{
	bool is_file = pp_file_is_sink(sink);

	if (!state->is_wanted || pp_sink_set_has(state->sent_to, sink->index))
		return;
	/* A forked child, and a new piece, need not look for the copy that is known to be there. */
	long error = !is_file ? -ENOENT : state->is_in_run ? 0 : pp_copy_to_run(module);

	state->is_in_run |= error == 0;
	if (error && error != -EFBIG && error != -ENODATA)
		error = pp_copy_to_sink(module, sink, &room[sink->index]);
	/* What a piece carries serves the whole run too, for as long as no piece is removed. */
	state->is_in_run |= is_file && error == 0 && !removes_pieces();
	/* Memory cannot be read while the program is in dlclose, so the next check tries again. */
	if (error != -ENODATA)
		pp_sink_set_add(&state->sent_to, sink->index);
	if (error == -EFBIG && !has_told_of_limit)
		pp_note("some code that has no file gets no names, since the recording has no room "
			"for more copies of such binaries",
			0);
	has_told_of_limit |= error == -EFBIG;
}

static void check_module(const struct pp_module_record *module, struct pp_rescue_state *state)
{
	if (!state->is_wanted && !state->is_out_of_sight) {
		enum pp_whereabouts whereabouts = pp_module_file_check(module);

		state->is_wanted = whereabouts == PP_GONE;
		state->is_out_of_sight = whereabouts == PP_OUT_OF_SIGHT;
	}
	/* This tells whoever removes old pieces that the copy is still in use. */
	if (state->is_in_run && removes_pieces())
		pp_copy_to_run(module);
	PP_FOR_EACH_SINK(sink)
		send(sink, module, state);
}

/* A host thread that could not make a sampler has no descriptors of its own to do this with. */
static void check_modules(void)
{
	struct pp_record record = { 0 };

	for (struct pp_rescue_state *state;
	     pp_on_sampler() && (state = pp_catalog_next_module(&record));)
		check_module(&record.module, state);
}

static void observe(const struct pp_record *record)
{
	if (record->type != PP_RECORD_MODULE || !record->module.is_fleeting || !pp_on_sampler())
		return;
	struct pp_record known = { .module.end_avma = record->module.start_avma };
	struct pp_rescue_state *state = pp_catalog_next_module(&known);

	if (!state || known.module.start_avma != record->module.start_avma)
		return;
	state->is_wanted = true;
	PP_FOR_EACH_SINK(sink)
		send(sink, &known.module, state);
}

static void sink_opened(struct pp_sink *sink)
{
	struct pp_record record = { 0 };

	room[sink->index] = SINK_ROOM_BYTES;
	for (struct pp_rescue_state *state;
	     pp_on_sampler() && (state = pp_catalog_next_module(&record));)
		send(sink, &record.module, state);
}

static void sink_closing(struct pp_sink *sink __attribute__((unused)))
{
	check_modules();
}

/* The check asks for no round of its own, so an idle or paused process stays asleep. */
static uint64_t poll(uint64_t now_ns)
{
	if (check_due_ns && now_ns >= check_due_ns)
		check_modules();
	if (now_ns >= check_due_ns)
		check_due_ns = now_ns + PP_COPY_REFRESH_NS;
	return pp_copy_continue(false) ? now_ns + COPY_REST_NS : PP_NEVER;
}

static void detach(enum pp_detach_reason reason)
{
	if (reason == PP_DETACH_EXEC)
		check_modules();
	pp_copy_continue(true);
}

const struct pp_component pp_component_rescue = {
	.new_sampler = pp_copy_forget,
	.detach = detach,
	.poll = poll,
	.observe = observe,
	.sink_opened = sink_opened,
	.sink_closing = sink_closing,
};
