#include "output/views/instruction_words.h"

#include <inttypes.h>

#include "analyze/base/path_ends.h"
#include "analyze/stats/function_search.h"
#include "output/base/text.h"

/* The columns that a name may take: that of a template can have thousands. */
enum { WIDEST_NAME = 70 };

static char *short_name(const char *name)
{
	g_autofree char *clean = pp_text_clean(name);

	return pp_text_shorten(clean, WIDEST_NAME);
}

char *pp_listing_title(const struct pp_listing *listing)
{
	GString *title = g_string_new(listing->is_inlined ? "inlined into " : "of ");
	g_autofree char *name = short_name(listing->name);

	g_string_append(title, name);
	if (listing->end > listing->start)
		g_string_append_printf(title, " at 0x%" PRIx64, listing->start);
	if (listing->pid)
		g_string_append_printf(title, " in process %u", listing->pid);
	return g_string_free(title, false);
}

char *pp_instruction_text(const struct pp_listed_instruction *listed)
{
	g_autofree char *target = listed->target ? short_name(listed->target) : NULL;

	return g_strdup_printf(target ? "%s <%s>" : "%s", listed->decoded.text, target);
}

char *pp_instruction_comment(const struct pp_listed_instruction *listed)
{
	const struct pp_code_origin *inlined = &listed->inlined;
	g_autofree char *last_name = pp_function_last_name(inlined->function ?: "");
	g_autofree char *name = short_name(last_name);

	return inlined->line ? g_strdup_printf("%s, %s:%u", name, pp_path_end(inlined->file, 1),
					       inlined->line)
			     : g_steal_pointer(&name);
}
