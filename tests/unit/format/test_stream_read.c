/* Random recordings: read back as written, and safe to read however they are cut or changed. */
#include "format/readers/stream_read.h"
#include "format/stream/layout.h"
#include "tests/fuzz/stream.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/support/testing.h"

enum { BLOCKS = 6, THREADS = 3, DEPTH = 12, SEEDS = 8 };

struct made {
	uint8_t bytes[1 << 15], *end;
	size_t block_ends[BLOCKS + 1], text_ends[BLOCKS + 1]; /* entry 0 is for the header */
	GString *text;					      /* a line for each record */
	size_t block;
	size_t first_resets[BLOCKS + 1]; /* where in `text` the first RESET from each block on is */
	struct pp_sample_coder coder;
	uint64_t stacks[THREADS][DEPTH];
	uint32_t depths[THREADS];
};

static bool describe_record(void *text, const struct pp_record *record)
{
	struct pp_record_layout layout = pp_record_layout(record->type);

	g_string_append_printf(text, "record %u %lx", record->type, record->time_ns);
	for (size_t i = 0; i < layout.numbers; i++)
		g_string_append_printf(text, " %lx", record->words[i]);
	for (size_t i = 0; i < layout.blobs; i++) {
		struct pp_bytes blob = pp_record_blob(record, i);

		g_string_append_printf(text, " '%.*s'", (int)blob.size,
				       blob.size ? (const char *)blob.data : "");
	}
	g_string_append_c((GString *)text, '\n');
	return true;
}

static bool describe_sample(void *text, const struct pp_stream_sample *sample, uint32_t shared)
{
	g_string_append_printf(text, "sample %u %lx %lx %x %u %u %u %u %u", sample->tid,
			       sample->time_ns, sample->weight, sample->flags, sample->syscall,
			       sample->stop, sample->activity, sample->mark, shared);
	for (size_t i = 0; i < sample->depth; i++)
		g_string_append_printf(text, " %lx", sample->frames[i]);
	g_string_append_c((GString *)text, '\n');
	return true;
}

/* Mostly small, so that records refer to each other; else of any size. */
static uint64_t any_number(GRand *random)
{
	uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

	return bits % 4 ? bits >> 61 : bits >> g_rand_int_range(random, 0, 64);
}

static void make_sample(struct made *made, GRand *random)
{
	uint32_t tid = g_rand_int(random) % THREADS;
	uint32_t shared = g_rand_int(random) % (made->depths[tid] + 1);
	struct pp_stream_sample sample = {
		.time_ns = any_number(random),
		.weight = any_number(random),
		.frames = made->stacks[tid],
		.depth = shared + g_rand_int(random) % (DEPTH - shared + 1),
		.tid = tid,
		.flags = g_rand_int(random) % 64,
		.stop = g_rand_int(random) % (PP_STOP_UNSEEN + 1),
		.activity = g_rand_int(random) % 4,
		.mark = g_rand_int(random) % 4,
	};

	if (sample.flags & PP_SAMPLE_HAS_SYSCALL)
		sample.syscall = g_rand_int(random) % 500;
	for (size_t i = shared; i < sample.depth; i++)
		made->stacks[tid][i] = any_number(random) & ((UINT64_C(1) << 60) - 1);
	made->depths[tid] = sample.depth;
	made->end = pp_stream_put_sample(made->end, &made->coder, &sample, shared);
	describe_sample(made->text, &sample, shared);
}

static void make_record(struct made *made, GRand *random)
{
	uint32_t most = g_rand_boolean(random) ? PP_RECORD_EXEC_FAILED : 90;
	struct pp_record record = { .type = PP_RECORD_RESET + g_rand_int(random) % most };
	struct pp_record_layout layout = pp_record_layout(record.type);

	record.time_ns = any_number(random);
	for (size_t i = g_rand_int(random) % (layout.numbers + 1); i-- > 0;)
		record.words[i] = any_number(random);
	for (size_t i = g_rand_int(random) % (layout.blobs + 1); i-- > 0;)
		pp_record_set_blob(&record, i,
				   (struct pp_bytes){ "a \033;\xff", g_rand_int(random) % 6 });
	made->end = pp_stream_put_record(made->end, &record);
	if (record.type == PP_RECORD_RESET) {
		made->coder = (struct pp_sample_coder){ 0 };
		memset(made->depths, 0, sizeof(made->depths));
		for (size_t i = 0; i <= made->block; i++)
			made->first_resets[i] = MIN(made->first_resets[i], made->text->len);
		return;
	}
	if (record.type == PP_RECORD_THREAD_END && (uint32_t)record.thread.tid < THREADS)
		made->depths[(uint32_t)record.thread.tid] = 0;
	describe_record(made->text, &record);
}

static struct made *make(uint32_t seed, size_t records_in_block)
{
	static void (*const makers[])(struct made *, GRand *) = { make_sample, make_record };
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct made *made = g_new0(struct made, 1);

	made->text = g_string_new(NULL);
	memset(made->first_resets, 0xff, sizeof(made->first_resets));
	made->end = pp_stream_put_header(made->bytes);
	made->block_ends[0] = made->end - made->bytes;
	for (size_t i = 1; i <= BLOCKS; i++) {
		uint8_t *block = made->end;

		made->block = i - 1;
		made->end += PP_BLOCK_HEADER_SIZE;
		for (size_t j = 0; j < records_in_block; j++)
			makers[g_rand_int(random) % G_N_ELEMENTS(makers)](made, random);
		pp_stream_seal_block(block, made->end - block - PP_BLOCK_HEADER_SIZE);
		made->block_ends[i] = made->end - made->bytes;
		made->text_ends[i] = made->text->len;
	}
	return made;
}

static void made_destroy(struct made *made)
{
	g_string_free(made->text, true);
	g_free(made);
}

static struct pp_stream_result read_text(struct made *made, size_t size, GString *text)
{
	FILE *in = fmemopen(made->bytes, size, "rb");
	struct pp_stream_result result = pp_stream_read(
		in, &(struct pp_stream_visitor){ describe_record, describe_sample, text });

	fclose(in);
	return result;
}

/* Read the first `size` bytes, and check that exactly the first `blocks` blocks come of it. */
static enum pp_stream_status read_blocks(struct made *made, size_t size, size_t blocks)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *want = g_strndup(made->text->str, made->text_ends[blocks]);
	struct pp_stream_result result = read_text(made, size, text);

	ck_assert_msg(g_str_equal(text->str, want), "wrong records from %zu bytes", size);
	ck_assert_uint_eq(result.good_bytes, made->block_ends[blocks]);
	return result.status;
}

START_TEST(what_was_written_is_read)
{
	struct made *made = make(_i, 30);

	ck_assert_int_eq(read_blocks(made, made->block_ends[BLOCKS], BLOCKS), PP_STREAM_OK);
	made_destroy(made);
}
END_TEST

START_TEST(the_largest_sample_is_within_the_bound)
{
	const uint32_t depth = _i ? PP_STACK_MAX_FRAMES : 0;
	g_autofree uint64_t *frames = g_new(uint64_t, PP_STACK_MAX_FRAMES);
	g_autofree struct pp_sample_coder *coder = g_new0(struct pp_sample_coder, 1);
	g_autofree uint8_t *out = g_malloc(2 * PP_STREAM_SAMPLE_BOUND(depth));
	const struct pp_stream_sample sample = {
		.time_ns = UINT64_C(1) << 63,
		.weight = UINT64_C(1) << 63,
		.frames = frames,
		.depth = depth,
		.tid = UINT32_MAX,
		.syscall = UINT32_MAX,
		.flags = UINT16_MAX,
		.stop = PP_STOP_UNSEEN,
	};

	// Frames that are all different, and each as far as can be from the one before.
	for (uint32_t i = 0; i < depth; i++)
		frames[i] = i % 2 ? i : (UINT64_C(1) << 60) - 1 - i;
	ck_assert_uint_le(pp_stream_put_sample(out, coder, &sample, 0) - out,
			  PP_STREAM_SAMPLE_BOUND(depth));
}
END_TEST

START_TEST(a_cut_costs_only_its_block)
{
	struct made *made = make(_i, 4);

	for (size_t block = 0; block < BLOCKS; block++)
		for (size_t size = made->block_ends[block]; size < made->block_ends[block + 1];
		     size++)
			ck_assert_int_eq(read_blocks(made, size, block),
					 size == made->block_ends[block] ? PP_STREAM_OK
									 : PP_STREAM_CUT);
	made_destroy(made);
}
END_TEST

/* What must be read if `damaged` is lost: a mark of the gap, and then all that can be decoded. */
static GString *text_without(const struct made *made, size_t damaged, uint64_t *lost_samples_ret)
{
	GString *text = g_string_new_len(made->text->str, (gssize)made->text_ends[damaged]);
	size_t resumed = made->text_ends[damaged + 1], reset = made->first_resets[damaged + 1];

	if (damaged + 1 < BLOCKS)
		describe_record(text, &(struct pp_record){ .type = PP_RECORD_RESET });
	for (size_t at = resumed, size; at < made->text->len; at += size) {
		const char *line = made->text->str + at;

		size = strchr(line, '\n') + 1 - line;
		if (at < reset && g_str_has_prefix(line, "sample "))
			++*lost_samples_ret;
		else
			g_string_append_len(text, line, (gssize)size);
	}
	return text;
}

START_TEST(a_changed_byte_costs_its_block_and_the_samples_up_to_a_reset)
{
	struct made *made = make(_i, 12);

	for (size_t block = 0; block < BLOCKS; block++) {
		uint64_t lost_samples = 0;
		g_autoptr(GString) want = text_without(made, block, &lost_samples);

		for (size_t at = made->block_ends[block]; at < made->block_ends[block + 1]; at++) {
			g_autoptr(GString) text = g_string_new(NULL);

			made->bytes[at] ^= 1 << _i;
			struct pp_stream_result result =
				read_text(made, made->block_ends[BLOCKS], text);

			made->bytes[at] ^= 1 << _i;
			ck_assert_msg(g_string_equal(text, want),
				      "wrong records with byte %zu changed", at);
			ck_assert(result.status != PP_STREAM_OK &&
				  result.lost_samples == lost_samples &&
				  result.good_bytes == made->block_ends[block]);
		}
	}
	made_destroy(made);
}
END_TEST

/* The records make no sense together: times run backwards, and children are their own parents. */
START_TEST(every_view_survives_senseless_records)
{
	g_autoptr(GByteArray) records = g_byte_array_new();

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	for (uint32_t seed = 0; seed < 40; seed++) {
		struct made *made = make(seed * SEEDS + _i, 20);

		g_byte_array_set_size(records, 0);
		for (size_t i = 0; i < BLOCKS; i++) {
			size_t start = made->block_ends[i] + PP_BLOCK_HEADER_SIZE;

			g_byte_array_append(records, made->bytes + start,
					    made->block_ends[i + 1] - start);
		}
		if (seed % 2)
			records->data[seed * 7919 % records->len] ^= 1 << _i;
		LLVMFuzzerTestOneInput(records->data, records->len);
		made_destroy(made);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, what_was_written_is_read, 0, SEEDS);
	tcase_add_loop_test(tests, the_largest_sample_is_within_the_bound, 0, 2);
	tcase_add_loop_test(tests, a_cut_costs_only_its_block, 0, SEEDS);
	tcase_add_loop_test(tests, a_changed_byte_costs_its_block_and_the_samples_up_to_a_reset, 0,
			    SEEDS);
	tcase_add_loop_test(tests, every_view_survives_senseless_records, 0, SEEDS);
}
