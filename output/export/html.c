/* The html export: the interactive page of output/html/, and its option. */
#include "output/export/exporter.h"
#include "output/html/profile_page.h"

static gboolean leave_out_source;

static bool write_html(const struct pp_profile *profile, FILE *out, G_GNUC_UNUSED GError **error)
{
	pp_profile_write_page(profile, !leave_out_source, out);
	return true;
}

static const GOptionEntry options[] = {
	{ "no-source", 0, 0, G_OPTION_ARG_NONE, &leave_out_source,
	  "Keep the text of hot source lines out of an html page", NULL },
	{ 0 },
};

const struct pp_exporter pp_exporter_html = {
	.name = "html",
	.extensions = { ".html", ".htm" },
	.default_path = "preprof.html",
	.holds = PP_ALL_MEASURES,
	.options = options,
	.write = write_html,
};
