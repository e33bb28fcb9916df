/* Which files are found for a binary, which are refused, and what the user is told. */
#include <gio/gio.h>

#include "tests/unit/support/built.h"
#include "tests/unit/support/testing.h"

#define BUILD "gcc $F \"$S/marks.c\" "
#define REBUILD BUILD "-O1"
#define EXTRACT_DEBUG "objcopy --only-keep-debug program debug; strip program;"
#define ADD_DEBUGLINK "objcopy --add-gnu-debuglink=debug program;"
#define DWZ "cp program twin; dwz -m shared program twin; rm twin;"
#define ID "id=$(readelf -n program | sed -n 's/.*Build ID: //p');"
#define ALL_FRAMES "holder;middle;inner"
#define NAMELESS "program+0x*"

/*
 * The program is built with `flags`, and its path and build id are noted as in a recording. Then
 * the shell runs `change`. `frames` and `problem` are glob patterns for what a lookup then gives.
 */
static const struct {
	const char *flags, *change, *frames;
	enum pp_symbols_level level;
	const char *problem;
} cases[] = {
	{ "", "rm program", NAMELESS, PP_SYMBOLS_NO_FILE, "was not found" },
	{ "", "rm program; mkfifo program", NAMELESS, PP_SYMBOLS_NO_FILE, "is not a 64-bit ELF*" },
	{ "", "ln -sf /dev/zero program", NAMELESS, PP_SYMBOLS_NO_FILE, "is not a 64-bit ELF*" },
	{ "", "echo text >program", NAMELESS, PP_SYMBOLS_NO_FILE, "is not a 64-bit ELF*" },
	{ "", REBUILD, NAMELESS, PP_SYMBOLS_MISMATCH, "has changed*" },
	{ "", REBUILD "; mv program symbols", NAMELESS, PP_SYMBOLS_MISMATCH, "has changed*" },
	{ "", "strip program", NAMELESS, PP_SYMBOLS_EXPORTED, "is stripped" },
	{ "", "strip -g program", "holder", PP_SYMBOLS_FUNCTIONS, "has no debug information" },
	{ "", "mkdir symbols/a; mv program 'symbols/a/any name';" REBUILD, ALL_FRAMES,
	  PP_SYMBOLS_DEBUG_INFO, NULL },
	{ "", "cp program symbols; mkfifo symbols/pipe; strip program", ALL_FRAMES,
	  PP_SYMBOLS_DEBUG_INFO, NULL },
	{ "", EXTRACT_DEBUG "mv debug symbols; rm program", ALL_FRAMES, PP_SYMBOLS_DEBUG_INFO,
	  NULL },
	{ "-Wl,--build-id=none", "mv program symbols;" REBUILD, ALL_FRAMES, PP_SYMBOLS_DEBUG_INFO,
	  NULL },
	{ "", "mkdir -p \"root$PWD\"; mv program \"root$PWD\"", ALL_FRAMES, PP_SYMBOLS_DEBUG_INFO,
	  NULL },
	{ "",
	  ID EXTRACT_DEBUG "d=root/usr/lib/debug/.build-id/$(echo $id | cut -c-2); mkdir -p $d;"
			   "mv debug $d/${id#??}.debug",
	  ALL_FRAMES, PP_SYMBOLS_DEBUG_INFO, NULL },
	{ "",
	  EXTRACT_DEBUG ADD_DEBUGLINK "mv program old;" REBUILD
				      "; mv program debug; mv old program",
	  NAMELESS, PP_SYMBOLS_EXPORTED, "is stripped, and */debug is from another build" },
	{ "-Wl,--build-id=none", EXTRACT_DEBUG ADD_DEBUGLINK "echo >>debug", NAMELESS,
	  PP_SYMBOLS_EXPORTED, "is stripped, and */debug is from another build" },
	{ "-gsplit-dwarf", "rm *.dwo", "holder", PP_SYMBOLS_FUNCTIONS, "lacks its split*.dwo" },
	{ "-gsplit-dwarf", "f=$(echo *.dwo); rm $f; mkfifo $f", "holder", PP_SYMBOLS_FUNCTIONS,
	  "lacks its split*.dwo" },
	{ "-gsplit-dwarf", "mv program *.dwo symbols", ALL_FRAMES, PP_SYMBOLS_DEBUG_INFO, NULL },
	/* The last two need dwz. */
	{ "", DWZ "rm shared", "holder", PP_SYMBOLS_FUNCTIONS,
	  "lacks its shared debug file shared" },
	{ "", DWZ "mv shared symbols", ALL_FRAMES, PP_SYMBOLS_DEBUG_INFO, NULL },
};

static struct pp_symbolizer *symbolizer;
static struct pp_binary *binary;
static uint64_t svma;

static void record(const char *flags)
{
	static const char *const folders[] = { "symbols", NULL };
	g_autofree char *build = g_strconcat("mkdir symbols;" BUILD, flags, "; ./program", NULL);

	svma = pp_built_mark(pp_built_run(build), "inlined", NULL);
	symbolizer = pp_symbolizer_create(
		&(struct pp_symbolizer_options){ .symbol_folders = folders, .sysroot = "root" });
	binary = pp_built_binary(symbolizer);
}

static void finish(void)
{
	g_clear_pointer(&symbolizer, pp_symbolizer_destroy);
	pp_built_leave();
}

START_TEST(only_files_of_the_recorded_build_are_used)
{
	record(cases[_i].flags);
	pp_built_run(cases[_i].change);

	const char *frames = pp_built_frames(binary, svma);
	struct pp_symbols_status status = pp_binary_status(binary);

	ck_assert_msg(g_pattern_match_simple(cases[_i].frames, frames), "%s", frames);
	ck_assert_int_eq(status.level, cases[_i].level);
	ck_assert_msg(g_pattern_match_simple(cases[_i].problem ?: "", status.problem ?: ""), "%s",
		      status.problem);
	ck_assert_int_eq(status.advice != NULL, status.problem != NULL);
}
END_TEST

START_TEST(the_files_that_were_used_are_listed)
{
	record("");
	pp_built_run(EXTRACT_DEBUG ADD_DEBUGLINK);

	const GArray *files = pp_binary_files(binary);
	const struct pp_used_file *used = (const void *)files->data;

	ck_assert_uint_eq(files->len, 2);
	ck_assert_str_eq(used[0].path, pp_binary_path(binary));
	ck_assert_int_eq(used[1].role, PP_FILE_DEBUG);
	ck_assert(g_str_has_suffix(used[1].path, "/debug"));
	ck_assert_str_eq(used[1].build_id, pp_binary_build_id(binary));
}
END_TEST

START_TEST(one_build_under_two_paths_is_one_binary)
{
	record("");
	pp_built_run("mkdir other; mv program other");
	ck_assert_int_eq(chdir("other"), 0);
	ck_assert_ptr_eq(pp_built_binary(symbolizer), binary);
	ck_assert_str_eq(pp_built_frames(binary, svma), ALL_FRAMES);
}
END_TEST

/* A minimal debuginfod server: answers GET /buildid/ID/KIND from the working directory. */
static void serve(GSocketConnection *connection)
{
	g_autoptr(GDataInputStream) in =
		g_data_input_stream_new(g_io_stream_get_input_stream(G_IO_STREAM(connection)));
	GOutputStream *out = g_io_stream_get_output_stream(G_IO_STREAM(connection));
	g_autofree char *request = g_data_input_stream_read_line(in, NULL, NULL, NULL);
	g_auto(GStrv) words = g_strsplit(request, " ", -1);
	g_autofree char *body = NULL;
	size_t size = 0, length = 2;

	while (length > 1)
		g_free(g_data_input_stream_read_line(in, &length, NULL, NULL));

	int status = g_file_get_contents(words[1] + 1, &body, &size, NULL) ? 200 : 404;

	g_output_stream_printf(out, NULL, NULL, NULL,
			       "HTTP/1.0 %d -\r\nContent-Length: %zu\r\n\r\n", status, size);
	g_output_stream_write_all(out, body ?: "", size, NULL, NULL, NULL);
}

static GCancellable *stop_serving;

static void *run_server(void *listener)
{
	for (GSocketConnection *connection;
	     (connection = g_socket_listener_accept(listener, NULL, stop_serving, NULL));) {
		serve(connection);
		g_object_unref(connection);
	}
	g_object_unref(listener);
	return NULL;
}

static GThread *start_server(void)
{
	GSocketListener *listener = g_socket_listener_new();
	g_autoptr(GSocketAddress) any = g_inet_socket_address_new_from_string("127.0.0.1", 0);
	g_autoptr(GSocketAddress) bound = NULL;

	ck_assert(g_socket_listener_add_address(listener, any, G_SOCKET_TYPE_STREAM,
						G_SOCKET_PROTOCOL_TCP, NULL, &bound, NULL));

	g_autofree char *url =
		g_strdup_printf("http://127.0.0.1:%u",
				g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)));
	g_autofree char *cache = g_canonicalize_filename("cache", NULL);

	g_setenv("DEBUGINFOD_URLS", url, TRUE);
	g_setenv("DEBUGINFOD_CACHE_PATH", cache, TRUE);
	g_setenv("no_proxy", "127.0.0.1", TRUE);
	stop_serving = g_cancellable_new();
	return g_thread_new("server", run_server, listener);
}

START_TEST(debuginfod_supplies_the_binary_and_its_debug_file)
{
	record("");
	pp_built_run(ID EXTRACT_DEBUG "mkdir -p buildid/$id; mv debug buildid/$id/debuginfo;"
				      "mv program buildid/$id/executable");

	GThread *server = start_server();

	ck_assert_str_eq(pp_built_frames(binary, svma), ALL_FRAMES);
	ck_assert_uint_eq(pp_binary_files(binary)->len, 2);
	g_cancellable_cancel(stop_serving);
	g_thread_join(server);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_built_enter, finish);
	tcase_add_loop_test(tests, only_files_of_the_recorded_build_are_used, 0,
			    G_N_ELEMENTS(cases) - (pp_built_has("dwz") ? 0 : 2));
	tcase_add_test(tests, the_files_that_were_used_are_listed);
	tcase_add_test(tests, one_build_under_two_paths_is_one_binary);
	if (pp_built_has("debuginfod-find"))
		tcase_add_test(tests, debuginfod_supplies_the_binary_and_its_debug_file);
}
