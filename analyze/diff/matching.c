#include "analyze/diff/matching.h"

/* The file that the first process ran last, by the name that its module has; or "". */
static const char *program_of(const struct pp_profile *profile)
{
	const GPtrArray *images =
		profile->processes->len ? pp_profile_process(profile, 0)->images : NULL;
	const struct pp_image *image =
		images && images->len ? images->pdata[images->len - 1] : NULL;

	/* Modules are recorded as samples meet them, so the program need not be the first. */
	for (size_t i = 0; image && i < image->mappings->len; i++) {
		const char *path = g_array_index(image->mappings, struct pp_mapping, i).path;
		const char *slash = strrchr(path, '/');

		if (slash && !g_regex_match_simple("\\.(so|node)(\\.|$)", slash, G_REGEX_RAW, 0))
			return slash + 1;
	}
	return "";
}

/* A module's name without its version. The programs that were started all get the last one's. */
static const char *library_of(struct pp_matching *matching, const struct pp_profile *profile,
			      const struct pp_profile_module *module)
{
	static const char version[] = "(-[\\d.]+)?\\.so(\\.\\d+)*$";
	g_autoptr(GRegex) pattern = g_regex_new(version, G_REGEX_RAW, 0, NULL);
	bool is_program = *matching->program && g_str_equal(module->name, program_of(profile));
	const char *name = is_program ? matching->program : module->name;
	g_autofree char *library = g_regex_replace_literal(pattern, name, -1, 0, ".so", 0, NULL);

	return g_string_chunk_insert_const(matching->texts, library);
}

/* Note the libraries in which some run sees more names than another. */
static void find_partly_named(struct pp_matching *matching, const GPtrArray *profiles)
{
	g_autoptr(GHashTable) levels = g_hash_table_new(NULL, NULL);

	for (size_t run = 0; run < profiles->len; run++) {
		const struct pp_profile *profile = profiles->pdata[run];
		g_autofree bool *is_seen = g_new0(bool, profile->modules->len);

		for (size_t i = 0; i < profile->functions->len; i++) {
			uint32_t index = pp_profile_function(profile, i)->module;

			if (index == PP_NONE || is_seen[index])
				continue;
			const struct pp_profile_module *module = pp_profile_module(profile, index);
			void *library = (void *)library_of(matching, profile, module);
			int level = CLAMP(module->symbols.level, PP_SYMBOLS_MISMATCH,
					  PP_SYMBOLS_FUNCTIONS);
			void *known;

			is_seen[index] = true;
			if (!g_hash_table_lookup_extended(levels, library, NULL, &known))
				g_hash_table_insert(levels, library, GINT_TO_POINTER(level));
			else if (GPOINTER_TO_INT(known) != level && !module->is_jit)
				g_hash_table_add(matching->partly_named, library);
		}
	}
}

struct pp_matching *pp_matching_create(const GPtrArray *profiles)
{
	struct pp_matching *matching = g_new(struct pp_matching, 1);

	*matching = (struct pp_matching){
		.matches = g_array_new(false, false, sizeof(struct pp_match)),
		.partly_named = g_hash_table_new(NULL, NULL),
		.keys = g_hash_table_new(g_str_hash, g_str_equal),
		.texts = g_string_chunk_new(1024),
		.program = program_of(profiles->pdata[profiles->len - 1]),
	};
	find_partly_named(matching, profiles);
	return matching;
}

void pp_matching_destroy(struct pp_matching *matching)
{
	g_array_unref(matching->matches);
	g_hash_table_unref(matching->partly_named);
	g_hash_table_unref(matching->keys);
	g_string_chunk_free(matching->texts);
	g_free(matching);
}

static uint32_t key_of(struct pp_matching *matching, struct pp_match match)
{
	void *key;

	if (!g_hash_table_lookup_extended(matching->keys, match.name, NULL, &key)) {
		key = GUINT_TO_POINTER(matching->matches->len);
		g_hash_table_insert(matching->keys, (void *)match.name, key);
		g_array_set_size(matching->matches, matching->matches->len + 1);
	}
	g_array_index(matching->matches, struct pp_match, GPOINTER_TO_UINT(key)) = match;
	return GPOINTER_TO_UINT(key);
}

/* `library` is NULL for a function of no module. */
static struct pp_match match_of(struct pp_matching *matching, const struct pp_profile *profile,
				const struct pp_function *function, const char *library)
{
	struct pp_match match = { .name = function->name, .module = "" };
	g_autofree char *name = NULL;

	if (library) {
		match.module = pp_profile_module(profile, function->module)->name;
		match.is_library = function->is_unnamed ||
				   g_hash_table_contains(matching->partly_named, library);
	}
	if (match.is_library)
		name = g_strdup_printf(*library == '[' ? "%s" : "[%s]", library);
	else if (function->kind == PP_FUNCTION_SYNTHETIC &&
		 g_regex_match_simple(" \\(\\d+\\)$", match.name, G_REGEX_RAW, 0))
		// A root of --group-by, whose id is another in each run.
		name = g_strndup(match.name, strrchr(match.name, ' ') - match.name);
	if (name)
		match.name = g_string_chunk_insert_const(matching->texts, name);
	return match;
}

uint32_t *pp_matching_keys(struct pp_matching *matching, const struct pp_profile *profile)
{
	g_autofree const char **libraries = g_new(const char *, profile->modules->len);
	g_autofree uint32_t *by_function = g_new(uint32_t, profile->functions->len);
	uint32_t *keys = g_new(uint32_t, profile->frames->len);

	for (size_t i = 0; i < profile->modules->len; i++)
		libraries[i] = library_of(matching, profile, pp_profile_module(profile, i));
	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);
		const char *library =
			function->module == PP_NONE ? NULL : libraries[function->module];

		by_function[i] = key_of(matching, match_of(matching, profile, function, library));
	}
	for (size_t i = 0; i < profile->frames->len; i++)
		keys[i] = by_function[pp_profile_frame(profile, i)->function];
	return keys;
}
