/* Streams with parity: a damaged block is restored, and wider damage invents nothing. */
#include <glib.h>

#include "format/readers/stream_read.h"
#include "format/stream/encode.h"
#include "format/stream/parity.h"
#include "tests/unit/support/testing.h"

enum { GROUPS = 3, BLOCKS_IN_GROUP = 5, BLOCKS = GROUPS * BLOCKS_IN_GROUP, SEEDS = 6 };

struct made {
	uint8_t bytes[1 << 19];
	size_t size, last_parity;
	GString *notes[BLOCKS];
};

/* Each block has one NOTE, whose time is its number. */
static struct made *make(GRand *random, int longest)
{
	g_autofree struct pp_parity *parity = g_new0(struct pp_parity, 1);
	struct made *made = g_new(struct made, 1);
	uint8_t *block = pp_stream_put_header(made->bytes);

	for (size_t i = 0; i < BLOCKS; i++) {
		GString *note = made->notes[i] = g_string_new(NULL);

		for (int left = g_rand_int_range(random, 1, longest); left > 0; left--)
			g_string_append_c(note, (char)g_rand_int(random));
		uint8_t *end = pp_stream_put_record(
			block + PP_BLOCK_HEADER_SIZE,
			&(struct pp_record){ .type = PP_RECORD_NOTE,
					     .time_ns = i,
					     .note.text = { note->str, note->len } });

		pp_stream_seal_block(block, end - block - PP_BLOCK_HEADER_SIZE);
		pp_parity_add(parity, block, end - block);
		made->last_parity = end - made->bytes;
		block = (i + 1) % BLOCKS_IN_GROUP ? end : pp_parity_put_block(end, parity);
	}
	made->size = block - made->bytes;
	return made;
}

static void made_destroy(struct made *made)
{
	for (size_t i = 0; i < BLOCKS; i++)
		g_string_free(made->notes[i], true);
	g_free(made);
}

struct reading {
	const struct made *made;
	size_t notes;
};

static bool check_note(void *context, const struct pp_record *record)
{
	struct reading *reading = context;

	if (record->type != PP_RECORD_NOTE)
		return true;
	const GString *want = reading->made->notes[record->time_ns % BLOCKS];

	if (record->note.text.size != want->len ||
	    memcmp(record->note.text.data, want->str, want->len) != 0)
		ck_abort_msg("a record was invented");
	reading->notes++;
	return true;
}

/* Returns how many notes were read while these bytes were wrong. */
static size_t read_damaged(struct made *made, size_t at, size_t size,
			   struct pp_stream_result *result_ret)
{
	g_autofree uint8_t *bytes = g_memdup2(made->bytes, made->size);
	struct reading reading = { made, 0 };

	for (size_t i = at; i < MIN(at + size, made->size); i++)
		bytes[i] ^= 0x5a;
	FILE *in = fmemopen(bytes, made->size, "r");

	*result_ret = pp_stream_read(in, &(struct pp_stream_visitor){ check_note, NULL, &reading });
	fclose(in);
	return reading.notes;
}

START_TEST(a_changed_byte_before_the_last_parity_costs_nothing)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct made *made = make(random, _i % 2 ? 60 : 20000);
	struct pp_stream_result result;

	for (size_t at = PP_STREAM_HEADER_SIZE; at < made->last_parity; at += _i % 2 ? 1 : 2999) {
		ck_assert_uint_eq(read_damaged(made, at, 1, &result), BLOCKS);
		ck_assert(result.status == PP_STREAM_OK && result.restored_bytes > 0);
	}
	made_destroy(made);
}
END_TEST

START_TEST(wider_damage_is_restored_or_reported)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct made *made = make(random, 200);
	struct pp_stream_result result;

	for (int i = 0; i < 200; i++) {
		size_t at = g_rand_int_range(random, PP_STREAM_HEADER_SIZE, (int)made->size);
		size_t notes = read_damaged(made, at, g_rand_int_range(random, 1, 600), &result);

		ck_assert(result.status != PP_STREAM_OK ||
			  (notes == BLOCKS && result.restored_bytes > 0));
	}
	made_destroy(made);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_changed_byte_before_the_last_parity_costs_nothing, 0, SEEDS);
	tcase_add_loop_test(tests, wider_damage_is_restored_or_reported, 0, SEEDS);
}
