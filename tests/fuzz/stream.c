/*
 * The input is read as a file, and then as the records of a good block that follows a PROCESS and
 * a HEAP record, which no checksum turns away. Its size picks the filters. It is loaded for time
 * and for a measure of the heap, and every view is shown.
 */
#include <stdlib.h>

#include "analyze/input/stream_input.h"
#include "analyze/passes/measures.h"
#include "analyze/passes/pipeline.h"
#include "format/stream/encode.h"
#include "output/export/exporter.h"
#include "output/views/head.h"
#include "output/views/view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void show(const struct pp_profile *profile, FILE *out)
{
	static const struct pp_report_view *const views[] = {
#define PP_VIEW(name) &pp_view_##name,
#include "output/views/views.def"
#undef PP_VIEW
	};
	g_autoptr(pp_health) health = pp_health_create(profile);
	struct pp_view_request request = { profile, health, "[unknown]", 30, 0.5, false };
	struct pp_terminal terminal = { out, 40, true };
	json_t *report = pp_head_json(profile, health);

	pp_print_info(profile, health, NULL, &terminal);
	pp_print_head(profile, health, &terminal);
	for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
		if (views[i]->check && !views[i]->check(&request, NULL))
			continue;
		views[i]->print(&request, &terminal);
		views[i]->add_json(&request, report);
	}
	pp_json_print(report, out);
	pp_exporter_folded.write(profile, out, NULL);
	if (profile->measure->is_of_heap)
		pp_exporter_html.write(profile, out, NULL);
}

static void read_and_show(const uint8_t *file, size_t size, const struct pp_measure *measure)
{
	struct pp_load_options options = { .measure = measure,
					   .all_measures = measure,
					   .functions_only = size & 1,
					   .frees_raw = size & 1 && !measure };
	struct pp_recording *recording = pp_recording_create();
	FILE *in = fmemopen((void *)file, size, "rb"), *out = fopen("/dev/null", "we");

	if (size & 2)
		options.filters =
			(struct pp_filters){ .from = "1ms", .group_by = "process,thread" };
	pp_stream_input_read(recording, in, "input", NULL);
	pp_recording_finish(recording);
	g_autoptr(pp_profile) profile = pp_profile_build(recording, &options, NULL);

	if (!measure && !profile)
		abort();
	if (profile)
		show(profile, out);
	fclose(in);
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pp_record process = { .type = PP_RECORD_PROCESS,
					   .time_ns = 1,
					   .process.pid = 1 };
	const struct pp_record heap = { .type = PP_RECORD_HEAP,
					.time_ns = 1,
					.heap.interval_bytes = size / 16 % 3 * 50 };
	const struct pp_measure *const measures[] = { &pp_measure_allocated,
						      &pp_measure_allocations, &pp_measure_live,
						      &pp_measure_peak };
	g_autofree uint8_t *file = g_malloc(size + 96);
	uint8_t *block = pp_stream_put_header(file);
	uint8_t *end = pp_stream_put_record(block + PP_BLOCK_HEADER_SIZE, &process);

	if (size == 0)
		return 0;
	end = mempcpy(pp_stream_put_record(end, &heap), data, size);
	pp_stream_seal_block(block, end - block - PP_BLOCK_HEADER_SIZE);
	for (int is_wrapped = 0; is_wrapped < 2; is_wrapped++) {
		const uint8_t *bytes = is_wrapped ? file : data;
		size_t length = is_wrapped ? (size_t)(end - file) : size;

		read_and_show(bytes, length, NULL);
		read_and_show(bytes, length, measures[size / 4 % G_N_ELEMENTS(measures)]);
	}
	return 0;
}
