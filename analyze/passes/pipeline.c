#include "analyze/passes/pipeline.h"

#include "analyze/passes/async.h"
#include "analyze/passes/filter.h"
#include "analyze/passes/frame_choice.h"
#include "analyze/passes/identity.h"
#include "analyze/passes/libc_frames.h"
#include "analyze/passes/locks.h"
#include "analyze/passes/measures.h"
#include "analyze/passes/naming.h"
#include "analyze/passes/processes.h"
#include "analyze/passes/reshape.h"
#include "analyze/passes/runtime_advice.h"
#include "analyze/passes/runtime_frames.h"
#include "analyze/passes/states.h"

static bool choose_measure(struct pp_profile *profile, GError **error)
{
	const struct pp_measure *measure = profile->options.measure ?: &pp_measure_time;

	if (!pp_measure_is_in(measure, profile->recording)) {
		g_set_error_literal(error, PP_READ_ERROR, 0, measure->if_absent);
		return false;
	}
	profile->measure = measure;
	if (measure->samples_of)
		profile->kind = measure->kind;
	return true;
}

static bool run_passes(struct pp_profile *profile, GError **error)
{
	const struct pp_load_options *options = &profile->options;
	g_autoptr(pp_filter) filter = pp_filter_create(&options->filters, error);

	if (!filter || !choose_measure(profile, error))
		return false;
	const struct pp_measure *measure = profile->measure;

	pp_find_processes(profile);
	if (!pp_filter_select(filter, profile, error))
		return false;
	if (options->events_only)
		return true;
	if (measure->check && !measure->check(profile, error))
		return false;
	if (measure->prepare)
		measure->prepare(profile);
	bool *selection = pp_locks_select_holders(profile);

	pp_name_samples(profile, options);
	pp_locks_find(profile);
	pp_mark_libc_frames(profile);
	pp_mark_runtime_frames(profile);
	pp_advise_on_runtimes(profile);
	if (profile->kind.is_time)
		pp_states_classify(profile, options->trap_functions);
	/* Passes that need every frame, annotations too, must come before these two. */
	pp_async_apply(profile, options);
	pp_hide_frames(profile, options->show_hidden);
	pp_identify_functions(profile);
	pp_mark_managed_functions(profile);
	pp_frames_choose(profile);
	pp_locks_conclude(profile, filter, selection);
	pp_filter_apply(filter, profile);
	pp_frames_leave_out(profile);
	if (measure->finish)
		measure->finish(profile);
	pp_stacks_trim(&profile->stacks);
	return true;
}

struct pp_profile *pp_profile_build(struct pp_recording *recording,
				    const struct pp_load_options *options, GError **error)
{
	g_autoptr(pp_profile) profile = pp_profile_create(recording);

	profile->options = *options;
	return run_passes(profile, error) ? g_steal_pointer(&profile) : NULL;
}

struct pp_profile *pp_profile_derive(const struct pp_profile *first,
				     const struct pp_load_options *options, GError **error)
{
	g_autoptr(pp_profile) profile = pp_profile_create(first->recording);

	profile->is_derived = true;
	profile->symbolizer = first->symbolizer;
	profile->options = *options;
	return run_passes(profile, error) ? g_steal_pointer(&profile) : NULL;
}

struct pp_profile *pp_profile_for_measure(const struct pp_profile *first,
					  const struct pp_measure *measure)
{
	struct pp_load_options options = first->options;

	if (!options.all_measures)
		return NULL;
	options.measure = measure;
	return pp_profile_derive(first, &options, NULL);
}
