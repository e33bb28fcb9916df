#include "output/html/profile_page.h"

#include "analyze/base/units.h"
#include "format/hash.h"
#include "output/html/page_events.h"
#include "output/html/source_lines.h"
#include "output/views/health_notes.h"

/* A line's text is shown if its code has one part in this many of the time. */
enum { SOURCE_SHARE = 5000 };

/* In the order of STATES in samples.js. */
enum lane_state { RUNNING, MANAGED, TRAPPED, RUNNABLE, BLOCKED, UNKNOWN };

static enum lane_state lane_state_of(const struct pp_sample *sample)
{
	if (sample->state == PP_TRAPPED)
		return TRAPPED;
	if (sample->activity == PP_RUNNABLE)
		return RUNNABLE;
	if (sample->activity == PP_BLOCKED)
		return BLOCKED;
	if (sample->state == PP_MANAGED)
		return MANAGED;
	return sample->activity == PP_RUNNING ? RUNNING : UNKNOWN;
}

static bool is_inferred(const struct pp_frame *frame)
{
	return frame->is_tail_caller || frame->is_folded;
}

static enum pp_page_kind kind_of(const struct pp_profile *profile, const struct pp_frame *frame)
{
	enum pp_function_kind kind = pp_profile_function(profile, frame->function)->kind;

	if (frame->is_stitched)
		return PP_PAGE_STITCHED;
	if (is_inferred(frame))
		return PP_PAGE_INFERRED;
	if (frame->is_inlined)
		return PP_PAGE_INLINED;
	if (kind == PP_FUNCTION_JIT)
		return PP_PAGE_JIT;
	return kind == PP_FUNCTION_NATIVE ? PP_PAGE_NATIVE : PP_PAGE_MARKER;
}

/* The samples under each stack. Those with none, which filters leave behind, stay off the page. */
static struct pp_amount *totals_under(const struct pp_profile *profile)
{
	struct pp_amount *totals = pp_totals_by_stack(profile);

	for (uint32_t stack = profile->stacks.count - 1; stack > 0; stack--)
		pp_amount_add(&totals[pp_stacks_parent(&profile->stacks, stack)], totals[stack]);
	return totals;
}

/* Frames that differ only in their address are one location. */
static guint hash_location(const void *key)
{
	const struct pp_frame *frame = key;

	return pp_hash_pair(frame->function, frame->line) >> 32;
}

/* The flags count as they do in kind_of. Files are interned, so their addresses are compared. */
static gboolean equal_locations(const void *one_key, const void *other_key)
{
	const struct pp_frame *one = one_key, *other = other_key;

	return one->function == other->function && one->line == other->line &&
	       one->file == other->file && one->is_stitched == other->is_stitched &&
	       is_inferred(one) == is_inferred(other) &&
	       (one->is_stitched || is_inferred(one) || one->is_inlined == other->is_inlined);
}

/* For each frame that a sample uses, the number of its location, from 1 on; 0 for the rest. */
static uint32_t *number_locations(const struct pp_profile *profile, const struct pp_amount *totals)
{
	uint32_t *locations = g_new0(uint32_t, profile->frames->len);
	g_autoptr(GHashTable) numbers = g_hash_table_new(hash_location, equal_locations);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t index = pp_stacks_frame(&profile->stacks, stack);

		if (locations[index] || totals[stack].samples == 0)
			continue;
		struct pp_frame *frame = pp_profile_frame(profile, index);

		locations[index] = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, frame));
		if (!locations[index]) {
			locations[index] = g_hash_table_size(numbers) + 1;
			g_hash_table_insert(numbers, frame, GUINT_TO_POINTER(locations[index]));
		}
	}
	return locations;
}

static uint32_t add_function(struct pp_page *page, const struct pp_profile *profile, uint32_t index)
{
	const struct pp_function *function = pp_profile_function(profile, index);

	return pp_page_add_function(page, function->name,
				    function->module == PP_NONE
					    ? ""
					    : pp_profile_module(profile, function->module)->name);
}

/* Returns the page's location for each frame that a sample uses. */
static uint32_t *add_locations(struct pp_page *page, const struct pp_profile *profile,
			       const struct pp_amount *totals, bool quotes_source)
{
	size_t frame_count = profile->frames->len, quoted = 0;
	uint32_t *locations = number_locations(profile, totals);
	g_autofree struct pp_cost *costs =
		pp_totals_by_key(profile, NULL, locations, frame_count + 1);
	g_autofree uint32_t *added = g_new0(uint32_t, frame_count + 1);
	g_autofree uint32_t *functions = g_new0(uint32_t, profile->functions->len);
	g_autoptr(pp_source_lines) sources = pp_source_lines_create(profile);

	for (size_t i = 0; i < frame_count; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);
		uint32_t key = locations[i];

		if (key && !added[key]) {
			bool is_quoted = quotes_source &&
					 costs[key].total.weight >= totals[0].weight / SOURCE_SHARE;

			if (!functions[frame->function])
				functions[frame->function] =
					add_function(page, profile, frame->function);
			const struct pp_page_location location = {
				.function = functions[frame->function],
				.kind = kind_of(profile, frame),
				.file = frame->file,
				.line = frame->line,
				.source = is_quoted ? pp_source_line(sources, frame->file,
								     frame->line)
						    : "",
			};

			added[key] = pp_page_add_location(page, &location);
			quoted += *location.source != '\0';
		}
		locations[i] = added[key];
	}
	if (quoted)
		pp_page_add_figure(page, "source lines quoted here", pp_format_count(quoted).text);
	return locations;
}

/* Returns the page's node for each stack that a sample uses. */
static uint32_t *add_tree(struct pp_page *page, const struct pp_profile *profile,
			  bool quotes_source)
{
	g_autofree struct pp_amount *totals = totals_under(profile);
	g_autofree uint32_t *locations = add_locations(page, profile, totals, quotes_source);
	uint32_t *nodes = g_new0(uint32_t, profile->stacks.count);
	struct pp_stacks tree;

	pp_stacks_init(&tree);
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);

		if (totals[stack].samples > 0)
			nodes[stack] =
				pp_stacks_push(&tree, nodes[node.parent], locations[node.frame]);
	}
	g_autofree uint32_t *places = pp_page_add_tree(page, &tree, NULL);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		nodes[stack] = places[nodes[stack]];
	pp_stacks_clear(&tree);
	return nodes;
}

/* In wall mode samples overlap, which would give a thread more time than a selection has. */
static GArray *lay_out(const struct pp_profile *profile)
{
	if (!pp_profile_is_wall_time(profile))
		return g_array_ref(profile->samples);
	GArray *samples = g_array_copy(profile->samples);

	pp_samples_lay_out(samples, profile->threads->len);
	return samples;
}

/*
 * A sample's time is stored as the microseconds since its thread's previous sample. Nanoseconds
 * would be noise, and would compress badly.
 */
static void add_samples(struct pp_page *page, const struct pp_profile *profile, bool quotes_source)
{
	g_autofree uint32_t *nodes = add_tree(page, profile, quotes_source);
	g_autoptr(GArray) laid_out = lay_out(profile);
	struct pp_profile shown = *profile;

	shown.samples = laid_out;

	g_autoptr(GPtrArray) threads = pp_samples_by_thread(&shown);
	struct pp_page_column *lengths = pp_page_add_column(page, "thread_samples");
	struct pp_page_column *steps = pp_page_add_column(page, "sample_step_us");
	struct pp_page_column *weights = pp_page_add_weights(page, "sample_weight");
	struct pp_page_column *stacks = pp_page_add_column(page, "sample_node");
	struct pp_page_column *states = pp_page_add_column(page, "sample_state");

	for (size_t thread = 0; thread < threads->len; thread++) {
		const GPtrArray *samples = threads->pdata[thread];
		uint64_t last_us = 0;

		if (samples->len > 0)
			pp_page_put(lengths, samples->len);
		for (size_t i = 0; i < samples->len; i++) {
			const struct pp_sample *sample = samples->pdata[i];
			uint64_t end_us = pp_microseconds(pp_page_time(profile, sample->time_ns));

			pp_page_put(steps, end_us - last_us);
			pp_page_put(weights, sample->weight);
			pp_page_put(stacks, nodes[sample->stack]);
			pp_page_put(states, lane_state_of(sample));
			last_us = end_us;
		}
	}
}

static void add_threads(struct pp_page *page, const struct pp_profile *profile)
{
	g_autofree struct pp_split *totals = pp_totals_by_thread(profile);
	json_t *processes = json_array(), *threads = json_array();

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);

		json_array_append_new(processes,
				      json_pack("{si so so}", "pid", process->pid, "name",
						pp_json_text(process->name), "command",
						pp_json_text(process->command)));
	}
	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct pp_profile_thread *thread = pp_profile_thread(profile, i);
		json_int_t running_ns = totals[i].activity[PP_RUNNING].weight;

		if (totals[i].all.samples > 0)
			json_array_append_new(threads,
					      json_pack("{si si so sI}", "process", thread->process,
							"tid", thread->tid, "name",
							pp_json_text(thread->name), "running_ns",
							running_ns));
	}
	pp_page_set(page, "processes", processes);
	pp_page_set(page, "threads", threads);
}

static void add_heading(struct pp_page *page, const struct pp_profile *profile)
{
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_local(profile->origin_ns / 1000000000);
	g_autofree char *date = g_date_time_format(start, "%F %R %Z");
	json_int_t from_ns = pp_page_time(profile, profile->start_ns);
	json_int_t to_ns = pp_page_time(profile, profile->end_ns);

	if (profile->kind.is_time)
		pp_page_add_fact(page, "%s time at %u Hz",
				 profile->mode == PP_MODE_WALL ? "wall" : "CPU", profile->rate_hz);
	else
		pp_page_add_fact(page, "%s", profile->kind.name);
	pp_page_add_fact(page, "%s%s", pp_format_duration(to_ns - from_ns).text,
			 profile->is_filtered ? ", filtered" : "");
	pp_page_add_fact(page, "%s", date);
	pp_page_set(page, "range", json_pack("[II]", from_ns, MAX(to_ns, from_ns + 1000)));
}

static void add_health(struct pp_page *page, const struct pp_profile *profile)
{
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);
	const struct pp_split *split = &health->split;
	g_autofree char *cut_caption = g_strdup_printf("of the %s in cut stacks",
						       pp_unit_words(profile->kind.unit)->quantity);

	pp_page_add_figure(page, "samples", pp_format_count(split->all.samples).text);
	pp_page_add_figure(page, "samples lost",
			   pp_format_count(health->counters[PP_COUNT_LOST_SAMPLES]).text);
	pp_page_add_figure(page, cut_caption,
			   pp_format_percent(split->cut.weight, split->all.weight).text);
	pp_page_add_figure(page, "processes", pp_format_count(health->processes).text);
	pp_page_add_figure(page, "threads", pp_format_count(health->threads).text);
	pp_page_add_figure(page, "engine", health->engine);
	pp_page_add_figure(page, "recording", health->is_complete ? "complete" : "incomplete");
	for (size_t i = 0; i < notes->serious; i++)
		pp_page_add_warning(page, notes->sentences->pdata[i]);
	for (size_t i = notes->serious; i < notes->sentences->len; i++)
		pp_page_add_note(page, notes->sentences->pdata[i]);
}

void pp_profile_write_page(const struct pp_profile *profile, bool quotes_source, FILE *out)
{
	g_autoptr(pp_page) page =
		pp_page_create("profile.js", pp_profile_title(profile), &profile->kind);

	add_heading(page, profile);
	add_health(page, profile);
	add_threads(page, profile);
	add_samples(page, profile, quotes_source);
	pp_page_add_events(page, profile);
	pp_page_write(page, out);
}
