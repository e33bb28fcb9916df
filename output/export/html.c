/* The html export: the interactive page of output/html/, and its options. */
#include "output/export/exporter.h"
#include "output/html/profile_page.h"

static gboolean leave_out_source;
static struct pp_source_options quoting;

static bool write_html(const struct pp_profile *profile, FILE *out, GError **error)
{
	if (!pp_source_options_check(&quoting, error))
		return false;
	pp_profile_write_page(profile, leave_out_source ? NULL : &quoting, out);
	return true;
}

static const GOptionEntry options[] = {
	{ "no-source", 0, 0, G_OPTION_ARG_NONE, &leave_out_source,
	  "Keep source and instructions out of an html page", NULL },
	PP_SOURCE_OPTION_ENTRIES(&quoting),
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
