/* preprof archive: a recording with the binaries and debug files that it needs, in one file. */
#include <unistd.h>

#include "analyze/base/units.h"
#include "analyze/passes/measures.h"
#include "analyze/passes/pipeline.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/export/archive.h"

/* Those that have a binary, each once. `heap` may be NULL. */
static GPtrArray *list_modules(const struct pp_profile *time, const struct pp_profile *heap)
{
	const struct pp_profile *profiles[] = { time, heap, NULL };
	g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
	GPtrArray *modules = g_ptr_array_new();

	for (const struct pp_profile **profile = profiles; *profile; profile++) {
		for (size_t i = 0; i < (*profile)->modules->len; i++) {
			struct pp_profile_module *module = pp_profile_module(*profile, i);

			if (module->binary && g_hash_table_add(binaries, module->binary))
				g_ptr_array_add(modules, module);
		}
	}
	return modules;
}

static void tell_what_is_missing(const GPtrArray *modules)
{
	for (size_t i = 0; i < modules->len; i++) {
		const struct pp_profile_module *module = modules->pdata[i];

		if (module->symbols.level <= PP_SYMBOLS_MISMATCH)
			pp_say("left out %s, which %s; %s", module->path, module->symbols.problem,
			       module->symbols.advice ?: "--symbols says where else to look");
	}
}

static int run(int argc, char **argv)
{
	g_auto(pp_load_options) options = { .show_hidden = true, .all_measures = true };
	g_autofree char *path = NULL;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "Write this file: .tar.gz, .tar.zst, .tar.xz or .tar; - is stdout", "FILE" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GError) error = NULL;
	struct pp_archive_totals totals;

	if (!pp_reading_parse_unfiltered(&pp_command_archive, entries, &options, &argc, &argv))
		return PP_EXIT_USAGE;
	if (!path || !*path)
		return pp_fail_usage("archive needs -o FILE");
	if (g_str_equal(path, "-") && isatty(STDOUT_FILENO))
		return pp_fail_usage("an archive is not for a terminal; name a file with -o");

	g_autoptr(pp_profile) profile = pp_reading_load(argv + 1, &options, &error);

	if (!profile)
		return pp_fail(error);
	if (!pp_reading_check_output(profile, argv + 1, path))
		return PP_EXIT_USAGE;

	g_autoptr(pp_profile) heap = pp_profile_for_measure(profile, &pp_measure_allocated);
	g_autoptr(GPtrArray) modules = list_modules(profile, heap);
	bool is_written = pp_archive_write(profile->recording, modules, path, pp_reading_progress(),
					   &totals, &error);

	pp_reading_end_progress();
	if (!is_written)
		return pp_fail(error);
	struct pp_short_text symbol_files =
		pp_plural(totals.symbol_files, "binary or debug file", "binaries and debug files");

	tell_what_is_missing(modules);
	pp_say("wrote %s: %s and %s, %s when unpacked", path,
	       pp_plural(totals.recordings, "recorded file", "recorded files").text,
	       symbol_files.text, pp_format_size(totals.bytes).text);
	return PP_EXIT_OK;
}

const struct pp_command pp_command_archive = {
	.name = "archive",
	.arguments = "-o FILE [INPUT...]",
	.summary = "Pack a recording with the binaries and debug files that it needs",
	.examples = "  preprof archive -o slow.tar.gz\n"
		    "  preprof archive -o - /var/lib/app/profiles | ssh laptop 'cat >app.tar.gz'\n"
		    "  preprof report slow.tar.gz\n",
	.run = run,
};
