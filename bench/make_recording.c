/*
 * make_recording SAMPLES [NEW_FRAMES] >FILE: a large recording, for timing the commands that read.
 *
 * Its frames are addresses in this program's own libraries, so naming them is real work. Stacks
 * are a random walk over a fixed call graph, about 30 deep; NEW_FRAMES (10) is how many frames of
 * a sample differ from the thread's previous one, on average.
 */
#include <glib.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/stream/encode.h"

enum { THREADS = 8, SITES = 20000, MOST_DEPTH = 40, PID = 1000, PERIOD_NS = 1000000 };
enum { BLOCK_SIZE = 1 << 16, START_NS = 1000000000 };

static uint8_t block[2 * BLOCK_SIZE], *block_end = block + PP_BLOCK_HEADER_SIZE;
static uint64_t sites[SITES];
static size_t module_count;

static void flush_block(size_t least_size)
{
	size_t size = block_end - block;

	if (size < least_size)
		return;
	pp_stream_seal_block(block, size - PP_BLOCK_HEADER_SIZE);
	fwrite(block, 1, size, stdout);
	block_end = block + PP_BLOCK_HEADER_SIZE;
}

static void put(struct pp_record record)
{
	block_end = pp_stream_put_record(block_end, &record);
	flush_block(BLOCK_SIZE);
}

/* Record a library, and move its fair share of the call sites into its code. */
static int add_module(struct dl_phdr_info *object, G_GNUC_UNUSED size_t size, void *random)
{
	for (size_t i = 0; object->dlpi_name[0] == '/' && i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		uint64_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		put((struct pp_record){
			.type = PP_RECORD_MODULE,
			.time_ns = START_NS,
			.module = { .start_avma = start,
				    .end_avma = start + segment->p_memsz,
				    .bias = object->dlpi_addr,
				    .path = { object->dlpi_name, strlen(object->dlpi_name) } },
		});
		module_count++;
		for (size_t site = 0; site < SITES; site++)
			if (g_rand_int(random) % module_count == 0)
				sites[site] = start + g_rand_int(random) % segment->p_memsz;
	}
	return 0;
}

struct walk {
	uint32_t sites[MOST_DEPTH];
	uint64_t frames[MOST_DEPTH];
	uint32_t depth;
};

/* Return from some calls and make others. Three calls in four go to a site's first callee. */
static uint32_t step(struct walk *walk, GRand *random, uint32_t new_frames)
{
	uint32_t depth = MOST_DEPTH - g_rand_int(random) % 20;
	uint32_t fresh = 1 + g_rand_int(random) % (2 * new_frames - 1);
	uint32_t shared = MIN(walk->depth, depth - MIN(fresh, depth));

	for (uint32_t i = shared; i < depth; i++) {
		uint32_t callee = __builtin_ctz(g_rand_int(random) | 1 << 14) / 2;

		walk->sites[i] =
			i == 0 ? 0 : (walk->sites[i - 1] * 7919 + callee * 613 + 1) % SITES;
		walk->frames[i] = sites[walk->sites[i]];
	}
	walk->depth = depth;
	return shared;
}

static uint64_t put_samples(uint64_t count, GRand *random, uint32_t new_frames)
{
	static struct pp_sample_coder coder;
	static struct walk walks[THREADS];
	struct pp_stream_sample sample = { .time_ns = START_NS, .weight = PERIOD_NS };

	for (uint64_t i = 0; i < count; i++) {
		struct walk *walk = &walks[i % THREADS];
		uint32_t shared = step(walk, random, new_frames);

		sample.tid = PID + i % THREADS;
		sample.time_ns += PERIOD_NS / THREADS;
		sample.frames = walk->frames;
		sample.depth = walk->depth;
		block_end = pp_stream_put_sample(block_end, &coder, &sample, shared);
		flush_block(BLOCK_SIZE);
	}
	return sample.time_ns;
}

int main(int argc, char **argv)
{
	guint64 count, new_frames = 10;
	uint8_t header[PP_STREAM_HEADER_SIZE];

	if (argc < 2 || argc > 3 ||
	    !g_ascii_string_to_unsigned(argv[1], 10, 0, UINT32_MAX, &count, NULL) ||
	    (argc > 2 &&
	     !g_ascii_string_to_unsigned(argv[2], 10, 1, MOST_DEPTH, &new_frames, NULL))) {
		fputs("usage: make_recording SAMPLES [NEW_FRAMES] >FILE\n", stderr);
		return 2;
	}
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	fwrite(header, 1, pp_stream_put_header(header) - header, stdout);
	put((struct pp_record){
		.type = PP_RECORD_PROCESS,
		.time_ns = START_NS,
		.process = { .pid = PID, .arguments = { "made", sizeof("made") } },
	});
	put((struct pp_record){
		.type = PP_RECORD_SETTINGS,
		.time_ns = START_NS,
		.settings = { .mode = PP_MODE_CPU, .rate_hz = 1000 },
	});
	dl_iterate_phdr(add_module, random);
	put((struct pp_record){ .type = PP_RECORD_END,
				.time_ns = put_samples(count, random, new_frames) });
	flush_block(0);
	return fflush(stdout) != 0 || ferror(stdout);
}
