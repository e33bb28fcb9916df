/* `preprof export`: a profile in another tool's format. */
#include <string.h>
#include <unistd.h>

#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/base/file.h"
#include "output/export/exporter.h"
#include "output/views/health_notes.h"
#include "output/views/left_out_note.h"

static const struct pp_exporter *const exporters[] = {
#define PP_EXPORTER(name) &pp_exporter_##name,
#include "output/export/exporters.def"
#undef PP_EXPORTER
};

struct export_job {
	const struct pp_exporter *exporter;
	const struct pp_profile *profile;
};

static char *list_formats(void)
{
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++)
		g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", exporters[i]->name);
	return g_string_free(list, false);
}

static const struct pp_exporter *find_by_name(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++)
		if (g_ascii_strcasecmp(name, exporters[i]->name) == 0)
			return exporters[i];
	return NULL;
}

static const struct pp_exporter *find_by_extension(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);
	const struct pp_exporter *best = NULL;
	size_t longest = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++)
		for (size_t j = 0; j < G_N_ELEMENTS(exporters[i]->extensions); j++) {
			const char *extension = exporters[i]->extensions[j];

			if (extension && strlen(extension) > longest &&
			    g_str_has_suffix(lower, extension)) {
				best = exporters[i];
				longest = strlen(extension);
			}
		}
	return best;
}

static bool write_file(FILE *out, const void *data, GError **error)
{
	const struct export_job *job = data;

	return job->exporter->write(job->profile, out, error);
}

static bool write_folder(const char *folder, const char *final_folder, const void *data,
			 GError **error)
{
	const struct export_job *job = data;

	return job->exporter->write_folder(job->profile, folder, final_folder, error);
}

static int export(const struct pp_exporter *exporter, const char *path, char *const *inputs,
		  struct pp_load_options *options)
{
	bool is_stdout = g_str_equal(path, "-");
	g_autoptr(GError) error = NULL;

	if (is_stdout && exporter->write_folder)
		return pp_fail_usage("the %s format is a folder; name one with -o", exporter->name);
	if (is_stdout && exporter->is_binary && isatty(STDOUT_FILENO))
		return pp_fail_usage("the %s format is not for a terminal; name a file with -o",
				     exporter->name);
	if (g_str_has_suffix(path, PP_STREAM_SUFFIX))
		return pp_fail_usage("-o %s names a recording; -o is for the file to write", path);
	options->functions_only = options->frees_raw = exporter->functions_only;
	options->all_measures =
		exporter->holds == PP_ALL_MEASURES ||
		(exporter->holds == PP_ALL_OF_HEAP && pp_options_weigh_heap(options));
	g_autoptr(pp_profile) profile = pp_reading_load(inputs, options, &error);
	struct export_job job = { exporter, profile };

	if (profile && !pp_reading_check_output(profile, inputs, path))
		return PP_EXIT_USAGE;
	if (!profile || !(exporter->write ? pp_file_write(path, PP_SHARED, write_file, &job, &error)
					  : pp_folder_write(path, write_folder, &job, &error)))
		return pp_fail(error);
	pp_reading_end_progress();

	/* Most formats have no place for what is missing. */
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);
	g_autofree char *left_out = pp_describe_left_out(profile, true);

	for (size_t i = 0; i < notes->serious; i++)
		pp_say("%s", (const char *)notes->sentences->pdata[i]);
	if (left_out)
		pp_say("%s", left_out);
	return PP_EXIT_OK;
}

static int run_export(int argc, char **argv)
{
	g_autofree char *format = NULL, *path = NULL, *formats = list_formats();
	const GOptionEntry shared[] = {
		{ "format", 'f', 0, G_OPTION_ARG_STRING, &format, formats, "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "Where to write, - for stdout; its ending can pick the format", "PATH" },
	};
	g_autoptr(GArray) entries = g_array_new(true, false, sizeof(GOptionEntry));
	g_auto(pp_load_options) options = { 0 };

	g_array_append_vals(entries, shared, G_N_ELEMENTS(shared));
	for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++)
		for (const GOptionEntry *own = exporters[i]->options; own && own->long_name; own++)
			g_array_append_vals(entries, own, 1);
	if (!pp_reading_parse_measured(&pp_command_export, (void *)entries->data, &options, &argc,
				       &argv))
		return PP_EXIT_USAGE;
	const struct pp_exporter *exporter =
		format ? find_by_name(g_strstrip(format)) : find_by_extension(path ?: "");

	if (!exporter && format)
		return pp_fail_usage("--format: '%s' is not one of %s", format, formats);
	if (!exporter)
		return pp_fail_usage("choose a --format: %s", formats);
	int status = export(exporter, path ?: exporter->default_path ?: "-", argv + 1, &options);

	if (status == PP_EXIT_OK && !path && exporter->default_path)
		pp_say("wrote %s", exporter->default_path);
	return status;
}

const struct pp_command pp_command_export = {
	.name = "export",
	.arguments = "[INPUT...]",
	.summary = "Write a profile as a web page, or for another tool",
	.examples =
		"  preprof export -o app.html                  a page with a flame graph\n"
		"  preprof export --format folded > app.folded a line for each stack\n"
		"  preprof export --format pprof -o app.pb.gz  for pprof\n"
		"  preprof export -o app.firefox.json          for Firefox Profiler and Perfetto\n"
		"  preprof export --format perf -o app-perf    for perf inject and perf report\n",
	.run = run_export,
};
