#include "analyze/diff/libraries.h"

#include <inttypes.h>

#include "analyze/diff/twins.h"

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

static gboolean is_same_build(const void *one, const void *other)
{
	return one == other || (*pp_binary_key_text(one) &&
				g_str_equal(pp_binary_key_text(one), pp_binary_key_text(other)));
}

static void add_build(struct pp_libraries *libraries, char *library, struct pp_binary *binary)
{
	GPtrArray *builds = g_hash_table_lookup(libraries->builds, library);
	unsigned index;

	if (!builds)
		g_hash_table_insert(libraries->builds, library, builds = g_ptr_array_new());
	if (g_ptr_array_find_with_equal_func(builds, binary, is_same_build, &index))
		g_ptr_array_remove_index(builds, index);
	g_ptr_array_add(builds, binary);
}

static void name_modules(struct pp_libraries *libraries, const struct pp_profile *profile,
			 const char *last_program)
{
	static const char version[] = "(-[\\d.]+)?\\.so(\\.\\d+)*$";
	g_autoptr(GRegex) pattern = g_regex_new(version, G_REGEX_RAW, 0, NULL);
	const char *program = program_of(profile);

	for (size_t i = 0; i < profile->modules->len; i++) {
		const struct pp_profile_module *module = pp_profile_module(profile, i);
		bool is_program = *last_program && g_str_equal(module->name, program);
		g_autofree char *library = g_regex_replace_literal(
			pattern, is_program ? last_program : module->name, -1, 0, ".so", 0, NULL);
		char *interned = g_string_chunk_insert_const(libraries->texts, library);

		g_hash_table_insert(libraries->by_module, (void *)module, interned);
		if (module->binary)
			add_build(libraries, interned, module->binary);
	}
}

/* Note the libraries in which this run sees more or fewer names than `levels` says others do. */
static void compare_levels(struct pp_libraries *libraries, const struct pp_profile *profile,
			   GHashTable *levels)
{
	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);
		void *library = (void *)pp_library_of(libraries, profile, function), *known;

		if (!library)
			continue;
		const struct pp_profile_module *module =
			pp_profile_module(profile, function->module);
		int level = CLAMP(module->symbols.level, PP_SYMBOLS_MISMATCH, PP_SYMBOLS_FUNCTIONS);

		if (!g_hash_table_lookup_extended(levels, library, NULL, &known))
			g_hash_table_insert(levels, library, GINT_TO_POINTER(level));
		else if (GPOINTER_TO_INT(known) != level && !module->is_jit)
			g_hash_table_add(libraries->partly_named, library);
	}
}

struct pp_libraries *pp_libraries_create(const GPtrArray *profiles)
{
	struct pp_libraries libraries = {
		.partly_named = g_hash_table_new(NULL, NULL),
		.by_module = g_hash_table_new(NULL, NULL),
		.builds =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.texts = g_string_chunk_new(1024),
	};
	g_autoptr(GHashTable) levels = g_hash_table_new(NULL, NULL);
	const char *last_program = program_of(profiles->pdata[profiles->len - 1]);

	for (size_t run = 0; run < profiles->len; run++) {
		name_modules(&libraries, profiles->pdata[run], last_program);
		compare_levels(&libraries, profiles->pdata[run], levels);
	}
	return g_memdup2(&libraries, sizeof(libraries));
}

void pp_libraries_destroy(struct pp_libraries *libraries)
{
	g_hash_table_unref(libraries->partly_named);
	g_hash_table_unref(libraries->by_module);
	g_hash_table_unref(libraries->builds);
	g_string_chunk_free(libraries->texts);
	g_free(libraries);
}

const char *pp_library_of(const struct pp_libraries *libraries, const struct pp_profile *profile,
			  const struct pp_function *function)
{
	if (function->module == PP_NONE)
		return NULL;
	return g_hash_table_lookup(libraries->by_module,
				   pp_profile_module(profile, function->module));
}

char *pp_library_twin_name(const struct pp_libraries *libraries, const struct pp_profile *profile,
			   const struct pp_function *function)
{
	const GPtrArray *builds =
		g_hash_table_lookup(libraries->builds, pp_library_of(libraries, profile, function));
	const char *plus = strrchr(function->plain_name, '+'); /* before the function's start */
	uint64_t svma;

	if (!builds || !plus || function->kind != PP_FUNCTION_NATIVE ||
	    !pp_find_twin(pp_profile_module(profile, function->module)->binary,
			  g_ascii_strtoull(plus + 1, NULL, 16), builds, &svma))
		return NULL;
	return g_strdup_printf("%s+0x%" PRIx64, pp_binary_name(builds->pdata[builds->len - 1]),
			       svma);
}
