#include "output/export/firefox_samples.h"

#include <inttypes.h>

#include "analyze/runtimes/gc_events.h"

enum sample_column { STACK, TIME, WEIGHT, CPU };

uint64_t pp_firefox_step(const struct pp_profile *profile)
{
	uint64_t weight = 0;

	for (size_t i = 0; i < profile->samples->len; i++)
		weight += MIN(pp_profile_sample(profile, i)->weight, UINT64_MAX - weight);
	return MAX(1000000000 / MAX(profile->rate_hz, 1),
		   weight / (profile->samples->len + UINT64_C(1000000)) + 1);
}

/* `*next` is the first of the pauses that may still be going on. */
static bool is_in_pause(const GPtrArray *pauses, size_t *next, const struct pp_sample *sample)
{
	struct pp_gc_pause *const *all = (void *)pauses->pdata;

	while (*next < pauses->len && all[*next]->end_ns < pp_sample_start(sample))
		++*next;
	return *next < pauses->len && all[*next]->start_ns <= sample->time_ns;
}

/* PP_FIREFOX_OTHER where the code that ran decides. */
static enum pp_firefox_category category_of(const struct pp_firefox_samples *thread,
					    const struct pp_sample *sample, size_t *next_pause)
{
	bool is_trapped = sample->state == PP_TRAPPED;

	if (sample->activity == PP_RUNNING &&
	    (thread->is_collector ||
	     (is_trapped && is_in_pause(thread->pauses, next_pause, sample))))
		return PP_FIREFOX_GC;
	if (is_trapped)
		return PP_FIREFOX_TRAPPED;
	if (sample->activity == PP_RUNNABLE)
		return PP_FIREFOX_RUNNABLE;
	if (sample->activity == PP_BLOCKED)
		return PP_FIREFOX_BLOCKED;
	return sample->flags & PP_SAMPLE_IN_KERNEL ? PP_FIREFOX_KERNEL : PP_FIREFOX_OTHER;
}

/* Exactly, which a double is not. */
static void write_milliseconds(uint64_t ns, FILE *out)
{
	fprintf(out, "%" PRIu64 ".%06" PRIu64, ns / 1000000, ns % 1000000);
}

/* A part of a sample. */
struct sample_piece {
	uint32_t stack; /* its row */
	uint64_t time_ns, weight;
	bool is_running;
};

static void write_cell(const struct pp_profile *profile, const struct sample_piece *piece,
		       enum sample_column column, FILE *out)
{
	if (column == STACK)
		fprintf(out, "%u", piece->stack);
	else if (column == TIME)
		write_milliseconds(piece->time_ns - MIN(piece->time_ns, profile->origin_ns), out);
	else if (column == CPU)
		fprintf(out, "%" PRIu64, piece->is_running ? pp_microseconds(piece->weight) : 0);
	else if (profile->kind.unit == PP_UNIT_NANOSECONDS)
		write_milliseconds(piece->weight, out);
	else
		fprintf(out, "%" PRIu64, piece->weight);
}

/* Returns how many rows there are. */
static uint64_t write_column(const struct pp_profile *profile,
			     const struct pp_firefox_samples *thread, const uint32_t *stacks,
			     enum sample_column column, FILE *out)
{
	static const char *const names[] = { "stack", "time", "weight", "threadCPUDelta" };
	uint64_t rows = 0, last_ns = 0;

	fprintf(out, "\"%s\":[", names[column]);
	for (size_t i = 0; i < thread->samples->len; i++) {
		const struct pp_sample *sample = thread->samples->pdata[i];
		uint64_t rest = sample->weight, step_ns = thread->step_ns;
		uint64_t count = rest / step_ns + (rest % step_ns > step_ns / 2);

		for (count = profile->kind.is_time ? MAX(count, 1) : 1; count > 0; count--) {
			struct sample_piece piece = { .stack = stacks[i],
						      .weight = rest / count,
						      .is_running =
							      sample->activity == PP_RUNNING };

			rest -= piece.weight;
			last_ns = MAX(last_ns, sample->time_ns - MIN(rest, sample->time_ns));
			piece.time_ns = last_ns;
			fputs(rows++ ? "," : "", out);
			write_cell(profile, &piece, column, out);
		}
	}
	fputs("],\n", out);
	return rows;
}

void pp_firefox_write_samples(const struct pp_profile *profile,
			      const struct pp_firefox_samples *thread,
			      struct pp_firefox_tables *tables, FILE *out)
{
	static const char *const weight_types[] = { [PP_UNIT_NANOSECONDS] = "tracing-ms",
						    [PP_UNIT_BYTES] = "bytes",
						    [PP_UNIT_COUNT] = "samples" };
	g_autofree uint32_t *stacks = g_new(uint32_t, thread->samples->len);
	size_t next_pause = 0;
	uint64_t rows = 0;

	for (size_t i = 0; i < thread->samples->len; i++) {
		const struct pp_sample *sample = thread->samples->pdata[i];

		stacks[i] = pp_firefox_add_stack(tables, sample->stack,
						 category_of(thread, sample, &next_pause));
	}
	fputs(",\n\"samples\":{", out);
	for (enum sample_column column = STACK; column <= (profile->kind.is_time ? CPU : WEIGHT);
	     column++)
		rows = write_column(profile, thread, stacks, column, out);
	fprintf(out, "\"weightType\":\"%s\",\"length\":%" PRIu64 "}",
		weight_types[profile->kind.unit], rows);
}
