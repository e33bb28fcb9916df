#include "output/source/source_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/runtimes/state_rules.h"
#include "format/hash.h"
#include "output/base/text.h"
#include "output/source/source_access.h"
#include "output/source/source_match.h"

enum { MAX_FILE_SIZE = 16 << 20 };

/* A file as one module names it. Two builds may have been made from two versions of it. */
struct named_source {
	const char *name;
	uint32_t module;
	uint32_t last_line; /* that any frame has */
	bool is_script;	    /* the program itself read it */
	bool is_javascript;
	struct pp_source_file file; /* its path is NULL until it has been sought */
};

struct source_text {
	GPtrArray *lines;
	unsigned tab_width;
	uint8_t md5[PP_MD5_SIZE];
};

struct pp_source_files {
	const struct pp_profile *profile;
	const struct pp_source_options *options;
	struct pp_source_access *access;
	uint64_t began_ns;	    /* when the first program did */
	const char *working_folder; /* that all the interpreters began in, or NULL */
	bool is_start_known;	    /* they ran on this host, and read nothing before `began_ns` */
	bool *is_surveyed;	    /* by module */
	GHashTable *named;	    /* struct named_source */
	GHashTable *texts;	    /* struct source_text, by path */
	GStringChunk *strings;
};

static guint hash_named(const void *key)
{
	const struct named_source *named = key;

	return pp_hash_pair((uintptr_t)named->name, named->module) >> 32;
}

static gboolean equal_named(const void *one_key, const void *other_key)
{
	const struct named_source *one = one_key, *other = other_key;

	return one->name == other->name && one->module == other->module;
}

static struct named_source *named_by(struct pp_source_files *sources, const struct pp_frame *frame)
{
	const struct pp_function *function = pp_profile_function(sources->profile, frame->function);
	struct named_source key = { .name = frame->file, .module = function->module };
	struct named_source *named = g_hash_table_lookup(sources->named, &key);

	if (!named) {
		key.is_javascript = function->runtime == PP_RUNTIME_NODE;
		key.is_script = key.is_javascript || pp_interpreted_language(function->runtime);
		g_hash_table_add(sources->named, named = g_memdup2(&key, sizeof(key)));
	}
	return named;
}

static void survey_programs(struct pp_source_files *sources)
{
	const struct pp_profile *profile = sources->profile;
	const struct pp_image *first = NULL;
	bool is_agreed = true;

	sources->began_ns = profile->origin_ns;
	sources->is_start_known = true;
	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct pp_profile_thread *thread = pp_profile_thread(profile, i);
		const struct pp_image *image = thread->image;
		uint64_t start_ns = pp_image_time_of_day(image, image->start_ns);

		first = !first || start_ns < sources->began_ns ? image : first;
		sources->began_ns = MIN(sources->began_ns, start_ns);
		// From outside, an image begins when it is attached to.
		sources->is_start_known &=
			image->engine != PP_ENGINE_OUTSIDE &&
			g_str_equal(pp_profile_process(profile, thread->process)->host_name,
				    g_get_host_name());
		if (!thread->is_selected || g_hash_table_size(image->functions) == 0)
			continue;
		is_agreed &= g_str_equal(sources->working_folder ?: image->folder, image->folder);
		sources->working_folder = is_agreed ? image->folder : NULL;
	}
	sources->is_start_known &= first && !first->is_fork;
}

static void free_text(void *text)
{
	g_ptr_array_unref(((struct source_text *)text)->lines);
	g_free(text);
}

struct pp_source_files *pp_source_files_create(const struct pp_profile *profile,
					       const struct pp_source_options *options)
{
	struct pp_source_files *sources = g_new(struct pp_source_files, 1);

	*sources = (struct pp_source_files){
		.profile = profile,
		.options = options,
		.access = pp_source_access_create(profile),
		.is_surveyed = g_new0(bool, profile->modules->len),
		.named = g_hash_table_new_full(hash_named, equal_named, g_free, NULL),
		.texts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_text),
		.strings = g_string_chunk_new(1 << 16),
	};
	survey_programs(sources);
	for (size_t i = 0; i < profile->frames->len; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);
		struct named_source *named = frame->line ? named_by(sources, frame) : NULL;

		if (named)
			named->last_line = MAX(named->last_line, frame->line);
	}
	return sources;
}

void pp_source_files_destroy(struct pp_source_files *sources)
{
	pp_source_access_destroy(sources->access);
	g_free(sources->is_surveyed);
	g_hash_table_unref(sources->named);
	g_hash_table_unref(sources->texts);
	g_string_chunk_free(sources->strings);
	g_free(sources);
}

static char *existing_path(const char *folder, const char *rest)
{
	g_autofree char *path = g_build_filename(folder, rest, NULL);

	return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_canonicalize_filename(path, NULL)
							 : NULL;
}

/* The "=" of OLD=DIR, or NULL for a plain DIR. */
static const char *find_equals(const char *choice)
{
	return g_file_test(choice, G_FILE_TEST_IS_DIR) ? NULL : strchr(choice, '=');
}

bool pp_source_options_check(const struct pp_source_options *options, GError **error)
{
	for (char **choice = options->folders; choice && *choice; choice++) {
		const char *equals = find_equals(*choice), *folder = equals ? equals + 1 : *choice;

		if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
			g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
				    "--source: '%s' is not a folder", folder);
			return false;
		}
	}
	return true;
}

/* OLD=DIR replaces the start of `name`. Under a plain DIR, the longest end of it is taken. */
static char *find_under(const char *choice, const char *name)
{
	const char *equals = find_equals(choice);
	char *path = NULL;

	if (equals) {
		size_t length = equals - choice;
		bool is_start = length > 0 && strncmp(name, choice, length) == 0 &&
				(name[length] == '/' || name[length - 1] == '/');

		return is_start ? existing_path(equals + 1, name + length) : NULL;
	}
	for (const char *end = name; end && *end && !path; end = strchr(end + 1, '/'))
		path = existing_path(choice, end);
	return path;
}

static char *find_source(const struct pp_source_files *sources, const struct named_source *named)
{
	char *path = NULL;

	for (char **choice = sources->options->folders; choice && *choice && !path; choice++)
		path = find_under(*choice, named->name);
	if (path || g_path_is_absolute(named->name))
		return path ?: g_strdup(named->name);
	return named->is_script && sources->working_folder
		       ? existing_path(sources->working_folder, named->name)
		       : NULL;
}

static bool is_named_as_source(const char *path)
{
	// An absolute path with the extension of some language, or a header of the C++ library.
	static const char names[] = "^/.*(\\.("
				    "[ch](c|h|pp|xx|\\+\\+)?|tcc|inl|inc|ipp|cppm|cuh?|s|asm|"
				    "rs|go|zig|d|nim|swift|mm?|f(or|\\d\\d)?|ad[abs]|pas|ml|hs|"
				    "cs|fs|vb|java|kt|scala|pyx?|[cm]?[jt]sx?|lua|y|l|rb|php|p[lm]"
				    ")|/include/c\\+\\+/[^.]*(\\.\\d+)*/\\w+)$";

	return g_regex_match_simple(
		names, path,
		G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* All is judged by the file that was opened, since a link on the way can change at any time. */
static bool may_read(const struct pp_source_files *sources, const char *name, const char *opened,
		     struct stat *status)
{
	g_autofree char *resolved = g_file_read_link(opened, NULL);
	struct stat there;

	return resolved && is_named_as_source(resolved) && stat(opened, status) == 0 &&
	       S_ISREG(status->st_mode) && status->st_size <= MAX_FILE_SIZE &&
	       stat(resolved, &there) == 0 && there.st_dev == status->st_dev &&
	       there.st_ino == status->st_ino &&
	       pp_source_access_allows(sources->access, name, resolved);
}

static void add_line(struct pp_source_files *sources, GPtrArray *lines, GString *line)
{
	if (line->len > PP_SOURCE_MAX_LINE_SIZE)
		g_string_append(g_string_truncate(line, PP_SOURCE_MAX_LINE_SIZE), "...");
	g_ptr_array_add(lines, g_string_chunk_insert(sources->strings, g_strchomp(line->str)));
	g_string_truncate(line, 0);
}

static struct source_text split_lines(struct pp_source_files *sources, const char *path,
				      const char *contents, size_t size)
{
	// For the compilers of all but these languages, a carriage return alone ends a line too.
	bool return_ends = !pp_patterns_match("*.go|*.rs|*.rb|*.p[lm]", path);
	// Where some lines are indented by spaces, the tabs of the others stand for eight.
	struct source_text text = { .lines = g_ptr_array_new(),
				    .tab_width = strstr(contents, "\n    ") ? 8 : 4 };
	g_autoptr(GString) line = g_string_new(NULL);

	for (size_t i = g_str_has_prefix(contents, "\xef\xbb\xbf") ? 3 : 0; i < size; i++) {
		char byte = contents[i];

		if (byte == '\n' || (byte == '\r' && return_ends && contents[i + 1] != '\n'))
			add_line(sources, text.lines, line);
		else if (byte == '\0')
			g_string_append(line, "\\x00");
		else
			g_string_append_c(line, byte);
	}
	add_line(sources, text.lines, line);
	return text;
}

/* NULL if it cannot be read. */
static const struct source_text *text_of(struct pp_source_files *sources, const char *path,
					 const char *opened)
{
	struct source_text *known = g_hash_table_lookup(sources->texts, path);
	g_autofree char *contents = NULL;
	size_t size;

	if (known || !g_file_get_contents(opened, &contents, &size, NULL))
		return known;
	struct source_text text = split_lines(sources, path, contents, size);
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);

	g_checksum_update(checksum, (const guchar *)contents, size);
	g_checksum_get_digest(checksum, text.md5, &(gsize){ sizeof(text.md5) });
	known = g_memdup2(&text, sizeof(text));
	g_hash_table_insert(sources->texts, (void *)path, known);
	return known;
}

/* NULL if the binary says nothing of the file, or there is no binary. */
static const struct pp_source_facts *facts_of(struct pp_source_files *sources,
					      const struct named_source *named)
{
	const struct pp_profile *profile = sources->profile;
	struct pp_binary *binary =
		named->module == PP_NONE ? NULL : pp_profile_module(profile, named->module)->binary;

	if (!binary)
		return NULL;
	for (size_t i = 0; !sources->is_surveyed[named->module] && i < profile->frames->len; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);

		if (frame->line &&
		    pp_profile_function(profile, frame->function)->module == named->module)
			pp_binary_survey_source(binary, frame->address);
	}
	sources->is_surveyed[named->module] = true;
	return pp_binary_source_facts(binary, named->name);
}

/*
 * A loader may give V8 translated text under the name of its source, as those for TypeScript do.
 * The places at which V8 has the functions begin tell of that.
 */
static uint32_t find_misfit_in_javascript(const struct pp_profile *profile,
					  const struct named_source *named, const GPtrArray *lines)
{
	g_autoptr(GHashTable) marks = g_hash_table_new_full(NULL, NULL, g_free, NULL);

	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);
		struct pp_source_mark mark = { function->definition.line,
					       function->definition.column, function->plain_name };

		// A script's own code is said to begin on line 1. Columns count UTF-16 units.
		if (function->definition.file != named->name || mark.line <= 1)
			continue;
		if (mark.line <= lines->len && !g_str_is_ascii(lines->pdata[mark.line - 1]))
			mark.column = 0;
		g_hash_table_add(marks, g_memdup2(&mark, sizeof(mark)));
	}
	return pp_source_find_misfit(&(struct pp_source_facts){ .marks = marks }, lines);
}

static bool is_after(struct timespec time, uint64_t moment_ns)
{
	return time.tv_sec >= 0 && time.tv_sec * UINT64_C(1000000000) + time.tv_nsec > moment_ns;
}

/* A new entry gives a folder both of its times, and a renaming only that of its inode. */
static bool was_folder_renamed(const char *file, uint64_t since_ns)
{
	g_autofree char *path = g_strdup(file);
	struct stat status;

	for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
		*slash = '\0';
		if (stat(path, &status) != 0 ||
		    (is_after(status.st_ctim, since_ns) && !is_after(status.st_mtim, since_ns)))
			return true;
	}
	return false;
}

/*
 * Whether it is the very file that the program read. Unlike the time of its text, that of its inode
 * cannot be set back, and tells of a copy or a renaming too. A link may have led elsewhere then.
 */
static bool is_untouched_script(const struct pp_source_files *sources,
				const struct named_source *named, const char *opened,
				const struct stat *status)
{
	if (!named->is_script || !sources->is_start_known ||
	    is_after(status->st_ctim, sources->began_ns))
		return false;
	g_autofree char *resolved = g_file_read_link(opened, NULL);
	g_autofree char *own = g_canonicalize_filename(named->name, sources->working_folder ?: "/");

	return g_strcmp0(resolved, own) == 0 && !was_folder_renamed(own, sources->began_ns);
}

/*
 * Only a checksum settles it. The time of a binary may be that of a copy made after an edit, so a
 * file that is older is held against the debug information as well.
 */
static enum pp_source_state judge(struct pp_source_files *sources, struct named_source *named,
				  const struct source_text *text, const struct stat *status)
{
	const struct pp_source_facts *facts = facts_of(sources, named);
	uint64_t built_ns = named->module == PP_NONE
				    ? 0
				    : pp_profile_module(sources->profile, named->module)->built_ns;

	if (text->lines->len < named->last_line)
		return PP_SOURCE_TOO_SHORT;
	if (facts && facts->checksums->len > 0)
		return pp_source_checksums_match(facts, text->md5) ? PP_SOURCE_VERIFIED
								   : PP_SOURCE_OTHER_CHECKSUM;
	if (facts)
		named->file.misfit_line = pp_source_find_misfit(facts, text->lines);
	else if (named->is_javascript)
		named->file.misfit_line =
			find_misfit_in_javascript(sources->profile, named, text->lines);
	if (named->file.misfit_line)
		return PP_SOURCE_MISFIT;
	return is_after(status->st_mtim, built_ns ?: sources->began_ns) ? PP_SOURCE_NEWER
									: PP_SOURCE_UNVERIFIED;
}

static enum pp_source_state read_source(struct pp_source_files *sources, struct named_source *named,
					int fd)
{
	g_autofree char *opened = g_strdup_printf("/proc/self/fd/%d", fd);
	struct stat status;
	const struct source_text *text = may_read(sources, named->name, opened, &status)
						 ? text_of(sources, named->file.path, opened)
						 : NULL;

	if (!text)
		return PP_SOURCE_REFUSED;
	enum pp_source_state state = judge(sources, named, text, &status);

	if (state == PP_SOURCE_UNVERIFIED && is_untouched_script(sources, named, opened, &status))
		state = PP_SOURCE_VERIFIED;
	if (state <=
	    (sources->options->is_trusted ? PP_SOURCE_OTHER_CHECKSUM : PP_SOURCE_UNVERIFIED)) {
		named->file.lines = text->lines;
		named->file.tab_width = text->tab_width;
	}
	return state;
}

const struct pp_source_file *pp_source_file_of(struct pp_source_files *sources,
					       const struct pp_frame *frame)
{
	struct named_source *named = named_by(sources, frame);
	struct pp_source_file *file = &named->file;

	if (file->path)
		return file;
	g_autofree char *path = find_source(sources, named);
	bool is_refused = path && !is_named_as_source(path);
	int fd = path && !is_refused ? open(path, O_PATH | O_CLOEXEC) : -1;

	file->path = g_string_chunk_insert_const(sources->strings, path ?: named->name);
	file->state = is_refused ? PP_SOURCE_REFUSED : PP_SOURCE_MISSING;
	if (fd >= 0) {
		file->state = read_source(sources, named, fd);
		close(fd);
	}
	return file;
}

const char *pp_source_line(const struct pp_source_file *file, uint32_t line)
{
	return file->lines && line >= 1 && line <= file->lines->len ? file->lines->pdata[line - 1]
								    : NULL;
}

char *pp_source_line_shown(const struct pp_source_file *file, uint32_t line)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (const char *at = pp_source_line(file, line) ?: ""; *at; at++) {
		g_string_append_c(text, *at == '\t' ? ' ' : *at);
		while (*at == '\t' && text->len % file->tab_width != 0)
			g_string_append_c(text, ' ');
	}
	return pp_text_clean(text->str);
}

char *pp_source_problem(const struct pp_source_file *file)
{
	g_autofree char *misfit =
		g_strdup_printf("does not fit the code that ran: line %u is not as the code has it",
				file->misfit_line);
	const char *const problems[] = {
		[PP_SOURCE_UNVERIFIED] = "is not verified: nothing shows that it has changed, but "
					 "the code has no checksum of it",
		[PP_SOURCE_NEWER] = "is newer than the code that ran",
		[PP_SOURCE_MISFIT] = misfit,
		[PP_SOURCE_OTHER_CHECKSUM] = "is not the file that the code was made from: its "
					     "checksum differs",
		[PP_SOURCE_TOO_SHORT] = "is not the file that the code was made from: it has too "
					"few lines",
		[PP_SOURCE_MISSING] = "was not found; --source names a folder that has it",
		[PP_SOURCE_REFUSED] =
			"is not quoted: it must have a source file's "
			"name, be at most 16 MB, and be readable by the recorded user",
	};
	const char *outcome = "";

	if (file->state == PP_SOURCE_MISSING && pp_patterns_match("node:*|<*>", file->path))
		return g_strdup_printf("%s is no file: the runtime had its text in memory.",
				       file->path);
	if (file->state >= PP_SOURCE_NEWER && file->state <= PP_SOURCE_OTHER_CHECKSUM)
		outcome = file->lines ? " These lines may be wrong."
				      : " --trust-source quotes it all the same.";
	return problems[file->state]
		       ? g_strdup_printf("%s %s.%s", file->path, problems[file->state], outcome)
		       : NULL;
}
