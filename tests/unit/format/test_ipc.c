#include <glib.h>

#include "format/control/ipc.h"
#include "tests/unit/support/testing.h"

#define BYTES(literal) ((struct pp_bytes){ literal, sizeof(literal) - 1 })

static const struct pp_ipc_provider providers[] = {
	{ "Ab", 0x0102030405060708, 5, NULL },
	{ "preprof", 0, 4, "rate=99;mode=wall" },
	{ "Microsoft-Windows-DotNETRuntime", UINT64_MAX, 0, "" },
};
static const struct pp_ipc_collect plain = { 16, PP_IPC_FORMAT_NETTRACE, false, true };

static struct pp_ipc_message whole(const uint8_t *bytes, size_t size)
{
	struct pp_ipc_message message;

	ck_assert_int_eq(pp_ipc_next_message((struct pp_bytes){ bytes, size }, &message),
			 PP_IPC_GOT_MESSAGE);
	ck_assert_uint_eq(message.size, size);
	return message;
}

START_TEST(a_request_has_the_bytes_of_the_specification)
{
	struct pp_bytes want = BYTES("DOTNET_IPC_V1\0\x3b\0\x02\x03\0\0"
				     "\x10\0\0\0\x01\0\0\0\0\x01\0\0\0"
				     "\x08\x07\x06\x05\x04\x03\x02\x01\x05\0\0\0"
				     "\x03\0\0\0A\0b\0\0\0\0\0\0\0");
	uint8_t out[256];

	ck_assert_uint_eq(
		pp_ipc_put_collect(out, sizeof(out), PP_IPC_COLLECT_TRACING2, &plain, providers, 1),
		want.size);
	ck_assert_mem_eq(out, want.data, want.size);
	ck_assert_uint_eq(pp_ipc_put_error(out, PP_IPC_UNKNOWN_COMMAND), 24);
	ck_assert_mem_eq(out, "DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x85\x13\x13\x80", 24);
}
END_TEST

START_TEST(every_request_to_collect_comes_back)
{
	enum pp_ipc_command command = PP_IPC_COLLECT_TRACING + _i % 4;
	struct pp_ipc_collect sent = { 1000 + _i, 1, _i & 4, _i & 8 }, got;
	uint8_t out[512];
	struct pp_ipc_message message =
		whole(out, pp_ipc_put_collect(out, sizeof(out), command, &sent, providers, 3));
	struct pp_ipc_wide_provider provider;
	struct pp_cursor list;
	char text[64];

	ck_assert(pp_ipc_get_collect(&message, &got, &list));
	ck_assert_uint_eq(got.buffer_mb, sent.buffer_mb);
	ck_assert_int_eq(got.wants_rundown,
			 sent.wants_rundown || command == PP_IPC_COLLECT_TRACING);
	ck_assert_int_eq(got.wants_stacks, sent.wants_stacks || command < PP_IPC_COLLECT_TRACING3);
	for (size_t i = 0; i < 3; i++) {
		ck_assert(pp_ipc_next_provider(&list, &provider));
		ck_assert_uint_eq(provider.keywords, providers[i].keywords);
		ck_assert_uint_eq(provider.level, providers[i].level);
		ck_assert(pp_ipc_narrow(provider.name, text, sizeof(text)));
		ck_assert_str_eq(text, providers[i].name);
		ck_assert(pp_ipc_narrow(provider.arguments, text, sizeof(text)));
		ck_assert_str_eq(text, providers[i].arguments ? providers[i].arguments : "");
	}
	ck_assert(!pp_ipc_next_provider(&list, &provider));
}
END_TEST

START_TEST(no_part_of_a_request_passes_for_one)
{
	uint8_t out[512];
	size_t size =
		pp_ipc_put_collect(out, sizeof(out), PP_IPC_COLLECT_TRACING2, &plain, providers, 3);
	struct pp_ipc_message message, cut = whole(out, size);
	struct pp_ipc_collect collect;
	struct pp_cursor list;

	for (size_t part = 0; part < size; part++) {
		g_autofree uint8_t *small = g_malloc(part);

		ck_assert_int_eq(pp_ipc_next_message((struct pp_bytes){ out, part }, &message),
				 PP_IPC_NEEDS_MORE);
		ck_assert_uint_eq(message.size,
				  part < PP_IPC_HEADER_SIZE ? PP_IPC_HEADER_SIZE : size);
		ck_assert_uint_eq(pp_ipc_put_collect(small, part, PP_IPC_COLLECT_TRACING2, &plain,
						     providers, 3),
				  0);
	}
	while (cut.payload.size-- > 0)
		ck_assert(!pp_ipc_get_collect(&cut, &collect, &list));
}
END_TEST

START_TEST(a_wrong_header_is_told_at_once)
{
	struct pp_ipc_message message;

	ck_assert_int_eq(pp_ipc_next_message(BYTES("GET"), &message), PP_IPC_WRONG_MAGIC);
	ck_assert_int_eq(pp_ipc_next_message(BYTES("DOTNET_IPC_V2"), &message), PP_IPC_WRONG_MAGIC);
	ck_assert_int_eq(pp_ipc_next_message(BYTES("DOTNET_IPC_V1\0\x13\0\2\1\0\0"), &message),
			 PP_IPC_WRONG_SIZE);
}
END_TEST

START_TEST(replies_come_back)
{
	uint8_t out[PP_IPC_SHORT_SIZE];
	struct pp_ipc_status sent = { 4194303, 20000, 1, 1, 3, 8 }, got;
	struct pp_ipc_message reply = whole(out, pp_ipc_put_session(out, PP_IPC_OK, UINT64_MAX));
	uint64_t session;

	ck_assert_uint_eq(pp_ipc_get_error(&reply), 0);
	ck_assert(pp_ipc_get_session(&reply, &session));
	ck_assert_uint_eq(session, UINT64_MAX);
	reply = whole(out, pp_ipc_put_error(out, PP_IPC_FAILED));
	ck_assert_uint_eq(pp_ipc_get_error(&reply), PP_IPC_FAILED);
	ck_assert(!pp_ipc_get_status(&reply, &got));
	reply = whole(out, pp_ipc_put_command(out, PP_IPC_ERROR));
	ck_assert_uint_eq(pp_ipc_get_error(&reply), PP_IPC_BAD_ENCODING);
	reply = whole(out, pp_ipc_put_status(out, &sent));
	ck_assert(pp_ipc_get_status(&reply, &got));
	ck_assert_mem_eq(&got, &sent, sizeof(got));
}
END_TEST

START_TEST(text_that_is_not_ascii_or_too_long_is_not_narrowed)
{
	char text[3];

	ck_assert(pp_ipc_narrow(BYTES("a\0b\0"), text, sizeof(text)));
	ck_assert(!pp_ipc_narrow(BYTES("a\0b\0c\0"), text, sizeof(text)));
	ck_assert(!pp_ipc_narrow(BYTES("a\1"), text, sizeof(text)));
	ck_assert(!pp_ipc_narrow(BYTES("\0\0"), text, sizeof(text)));
}
END_TEST

START_TEST(what_is_accepted_of_a_damaged_request_lies_inside_it)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	unsigned accepted = 0;

	for (int round = 0; round < 20000; round++) {
		uint8_t out[512];
		size_t size = pp_ipc_put_collect(
			out, sizeof(out), PP_IPC_COLLECT_TRACING + round % 4, &plain, providers, 3);
		struct pp_ipc_wide_provider provider;
		struct pp_ipc_message message;
		struct pp_ipc_collect collect;
		struct pp_cursor list;

		for (int i = 0; i < 3; i++)
			out[g_rand_int_range(random, 14, size)] = g_rand_int(random);
		if (pp_ipc_next_message((struct pp_bytes){ out, size }, &message) !=
			    PP_IPC_GOT_MESSAGE ||
		    !pp_ipc_get_collect(&message, &collect, &list))
			continue;
		accepted++;
		while (list.left > 0)
			ck_assert(pp_ipc_next_provider(&list, &provider) && list.at <= out + size);
	}
	ck_assert(accepted > 1000 && accepted < 19000);
}
END_TEST

START_TEST(the_runtimes_version_is_read_only_from_a_whole_reply)
{
	// 28 bytes of numbers, four empty texts, and "8.0".
	static const uint8_t payload[56] = { [44] = 4, [48] = '8', [50] = '.', [52] = '0' };
	char version[8];

	for (size_t size = 0; size <= sizeof(payload); size++) {
		struct pp_ipc_message reply = { .command = PP_IPC_OK,
						.payload = { payload, size } };

		ck_assert(pp_ipc_get_runtime_version(&reply, version, sizeof(version)) ==
			  (size == sizeof(payload)));
	}
	ck_assert_str_eq(version, "8.0");
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_request_has_the_bytes_of_the_specification);
	tcase_add_loop_test(tests, every_request_to_collect_comes_back, 0, 16);
	tcase_add_test(tests, no_part_of_a_request_passes_for_one);
	tcase_add_test(tests, a_wrong_header_is_told_at_once);
	tcase_add_test(tests, replies_come_back);
	tcase_add_test(tests, the_runtimes_version_is_read_only_from_a_whole_reply);
	tcase_add_test(tests, text_that_is_not_ascii_or_too_long_is_not_narrowed);
	tcase_add_test(tests, what_is_accepted_of_a_damaged_request_lies_inside_it);
}
