#include "analyze/passes/pipeline.h"

#include "analyze/passes/async.h"
#include "analyze/passes/filter.h"
#include "analyze/passes/identity.h"
#include "analyze/passes/measures.h"
#include "analyze/passes/naming.h"
#include "analyze/passes/processes.h"
#include "analyze/passes/reshape.h"
#include "analyze/passes/runtime_advice.h"
#include "analyze/passes/runtime_frames.h"
#include "analyze/passes/states.h"

struct pp_profile *pp_profile_build(struct pp_recording *recording,
				    const struct pp_load_options *options, GError **error)
{
	g_autoptr(pp_profile) profile = pp_profile_create(recording);
	g_autoptr(pp_filter) filter = pp_filter_create(&options->filters, error);

	if (!filter)
		return NULL;
	if (!recording->kinds.is_declared) {
		g_set_error(error, PP_READ_ERROR, 0,
			    "the recording has no samples of the kind '%s'", profile->kind.name);
		return NULL;
	}
	const struct pp_measure *measure = options->measure ?: &pp_measure_time;

	if (!pp_measure_is_in(measure, recording)) {
		g_set_error_literal(error, PP_READ_ERROR, 0, measure->if_absent);
		return NULL;
	}
	profile->measure = measure;
	if (measure->samples_of)
		profile->kind = measure->kind;
	pp_find_processes(profile);
	if (!pp_filter_select(filter, profile, error))
		return NULL;
	if (options->events_only)
		return g_steal_pointer(&profile);
	if (measure->prepare)
		measure->prepare(profile);
	pp_name_samples(profile, options);
	pp_mark_runtime_frames(profile);
	pp_advise_on_runtimes(profile);
	if (profile->kind.is_time)
		pp_states_classify(profile, options->trap_functions);
	/* Passes that need every frame, annotations too, must come before these two. */
	pp_async_apply(profile, options);
	pp_hide_frames(profile, options->show_hidden);
	pp_identify_functions(profile);
	pp_filter_apply(filter, profile);
	pp_stacks_trim(&profile->stacks);
	return g_steal_pointer(&profile);
}
