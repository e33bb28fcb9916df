/* speedscope's JSON: a sampled profile for each thread. It is streamed, since it can be huge. */
#include <inttypes.h>

#include "analyze/stats/totals.h"
#include "config.h"
#include "output/base/json.h"
#include "output/export/exporter.h"

/* Write the functions that samples use, and return the place of each in that list. */
static uint32_t *write_frames(const struct pp_profile *profile, FILE *out)
{
	g_autofree bool *has_samples = pp_functions_with_samples(profile);
	uint32_t *indexes = g_new0(uint32_t, profile->functions->len);
	json_t *frames = json_array();

	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);

		if (!has_samples[i])
			continue;
		json_t *frame = json_object();

		pp_json_set_text(frame, "name", function->name);
		if (*function->file)
			pp_json_set_text(frame, "file", function->file);
		else if (function->module != PP_NONE)
			pp_json_set_text(frame, "file",
					 pp_profile_module(profile, function->module)->path);
		indexes[i] = json_array_size(frames);
		json_array_append_new(frames, frame);
	}
	pp_json_write(frames, out);
	return indexes;
}

/* Write the stacks, one for each run of samples that share it, and return the runs' weights. */
static json_t *write_stacks(const struct pp_profile *profile, const GPtrArray *samples,
			    const uint32_t *indexes, FILE *out)
{
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	json_t *weights = json_array();

	for (size_t i = 0; i < samples->len;) {
		const struct pp_sample *first = samples->pdata[i], *next;
		uint64_t weight = 0;

		fputs(i ? ",\n[" : "\n[", out);
		for (; i < samples->len && (next = samples->pdata[i])->stack == first->stack; i++)
			weight += next->weight;
		json_array_append_new(weights, json_integer(weight));
		pp_stacks_list(&profile->stacks, first->stack, frames);
		for (size_t depth = 0; depth < frames->len; depth++) {
			uint32_t frame = g_array_index(frames, uint32_t, depth);

			fprintf(out, depth ? ",%u" : "%u",
				indexes[pp_profile_frame(profile, frame)->function]);
		}
		fputc(']', out);
	}
	return weights;
}

static json_t *thread_title(const struct pp_profile *profile, size_t index)
{
	const struct pp_profile_thread *thread = pp_profile_thread(profile, index);
	const struct pp_profile_process *process = pp_profile_process(profile, thread->process);
	g_autofree char *title = g_strdup_printf("%s (thread %u) in %s (process %u)", thread->name,
						 thread->tid, process->name, process->pid);

	return pp_json_text(g_strchug(title));
}

static const char *unit_name(enum pp_unit unit)
{
	return unit == PP_UNIT_COUNT ? "none" : pp_unit_words(unit)->name;
}

static bool write_speedscope(const struct pp_profile *profile, FILE *out,
			     G_GNUC_UNUSED GError **error)
{
	g_autoptr(GPtrArray) threads = pp_samples_by_thread(profile);
	g_autofree struct pp_split *totals = pp_totals_by_thread(profile);
	size_t written = 0, busiest = 0;
	uint64_t most = 0;

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"" PACKAGE_STRING "\",\"name\":",
	      out);
	pp_json_write(pp_json_text(pp_profile_title(profile)), out);
	fputs(",\n\"shared\":{\"frames\":", out);
	g_autofree uint32_t *indexes = write_frames(profile, out);

	fputs("},\n\"profiles\":[", out);
	for (size_t i = 0; i < threads->len; i++) {
		if (totals[i].all.samples == 0)
			continue;
		// speedscope opens on one thread: the one that ran the longest, or else the
		// heaviest.
		uint64_t weight = profile->kind.is_time ? totals[i].activity[PP_RUNNING].weight
							: totals[i].all.weight;

		if (weight > most) {
			most = weight;
			busiest = written;
		}
		fprintf(out,
			"%s\n{\"type\":\"sampled\",\"unit\":\"%s\",\"startValue\":0,"
			"\"endValue\":%" PRIu64 ",\"name\":",
			written++ ? "," : "", unit_name(profile->kind.unit), totals[i].all.weight);
		pp_json_write(thread_title(profile, i), out);
		fputs(",\"samples\":[", out);
		json_t *weights = write_stacks(profile, threads->pdata[i], indexes, out);

		fputs("],\n\"weights\":", out);
		pp_json_write(weights, out);
		fputc('}', out);
	}
	fprintf(out, "],\n\"activeProfileIndex\":%zu}\n", busiest);
	return true;
}

const struct pp_exporter pp_exporter_speedscope = {
	.name = "speedscope",
	.extensions = { ".speedscope.json", ".speedscope", ".json" },
	.default_path = "preprof.speedscope.json",
	.functions_only = true,
	.write = write_speedscope,
};
