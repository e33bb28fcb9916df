#include "symbolize/symbolize.h"

#include <inttypes.h>
#include <string.h>

#include "format/files/binary_keys.h"
#include "symbolize/binary.h"
#include "symbolize/calls.h"
#include "symbolize/code_bounds.h"
#include "symbolize/eh_frame_hdr.h"
#include "symbolize/folding.h"
#include "symbolize/names.h"
#include "symbolize/originals.h"
#include "symbolize/status.h"
#include "symbolize/variables.h"

static void binary_destroy(void *pointer)
{
	struct pp_binary *binary = pointer;

	g_clear_pointer(&binary->variables, pp_variables_destroy);
	g_clear_pointer(&binary->sources, pp_source_survey_destroy);
	g_clear_pointer(&binary->functions_by_size, g_hash_table_unref);
	g_clear_pointer(&binary->debug_info, pp_debug_info_close);
	g_clear_pointer(&binary->plt, pp_plt_destroy);
	g_free(binary->go);
	g_clear_pointer(&binary->symtab, pp_symtab_destroy);
	g_clear_pointer(&binary->folded_names, g_hash_table_unref);
	pp_elf_file_close(binary->file);
	pp_elf_file_close(binary->debug_file);
	pp_elf_file_close(binary->dwz_file);
	pp_elf_file_close(binary->mini_debug_info);
	g_free(binary->failure.other_build);
	g_free(binary->debug_failure.other_build);
	g_array_unref(binary->used_files);
	g_ptr_array_unref(binary->identity.paths);
	g_free(binary);
}

struct pp_symbolizer *pp_symbolizer_create(const struct pp_symbolizer_options *options)
{
	static const struct pp_symbolizer_options defaults;
	struct pp_symbolizer *symbolizer = g_new0(struct pp_symbolizer, 1);

	if (!options)
		options = &defaults;
	symbolizer->locator = pp_locator_create(options);
	symbolizer->binaries = g_hash_table_new_full(NULL, NULL, NULL, binary_destroy);
	symbolizer->names = g_hash_table_new(NULL, NULL);
	symbolizer->strings = g_string_chunk_new(64 << 10);
	symbolizer->frames = g_array_new(FALSE, FALSE, sizeof(struct pp_source_frame));
	symbolizer->lines = options->lines;
	g_atomic_ref_count_init(&symbolizer->references);
	return symbolizer;
}

struct pp_symbolizer *pp_symbolizer_share(struct pp_symbolizer *symbolizer)
{
	g_atomic_ref_count_inc(&symbolizer->references);
	return symbolizer;
}

size_t pp_symbolizer_count(const struct pp_symbolizer *symbolizer)
{
	return g_hash_table_size(symbolizer->binaries);
}

void pp_symbolizer_retry_missing(struct pp_symbolizer *symbolizer)
{
	GHashTableIter all;
	void *value;

	g_hash_table_iter_init(&all, symbolizer->binaries);
	while (g_hash_table_iter_next(&all, NULL, &value)) {
		struct pp_binary *binary = value;

		if (!binary->symtab || binary->file || binary->debug_file ||
		    __builtin_popcount(++binary->misses) != 1)
			continue;
		g_clear_pointer(&binary->symtab, pp_symtab_destroy);
		g_clear_pointer(&binary->folded_names, g_hash_table_unref);
		g_free(binary->failure.other_build);
		g_free(binary->debug_failure.other_build);
		binary->failure = binary->debug_failure = (struct pp_search_failure){ 0 };
	}
}

void pp_symbolizer_destroy(struct pp_symbolizer *symbolizer)
{
	if (!symbolizer || !g_atomic_ref_count_dec(&symbolizer->references))
		return;
	g_hash_table_unref(symbolizer->binaries);
	g_hash_table_unref(symbolizer->names);
	g_array_unref(symbolizer->frames);
	g_string_chunk_free(symbolizer->strings);
	pp_locator_destroy(symbolizer->locator);
	g_free(symbolizer);
}

static const char *intern_path(struct pp_symbolizer *symbolizer, struct pp_bytes path)
{
	static const char deleted[] = " (deleted)"; /* as /proc marks a file that was replaced */
	g_autofree char *text = g_strndup(path.size ? path.data : "", path.size);

	if (g_str_has_suffix(text, deleted))
		text[strlen(text) - strlen(deleted)] = '\0';
	return g_string_chunk_insert_const(symbolizer->strings, *text ? text : "[unknown]");
}

void pp_symbolizer_add_store(struct pp_symbolizer *symbolizer, const char *folder)
{
	pp_copies_add_store(pp_locator_copies(symbolizer->locator), folder);
}

char *pp_store_entry_name(const char *key, uint32_t user)
{
	return pp_copies_name_for_user(key, user);
}

void pp_symbolizer_add_copies(struct pp_symbolizer *symbolizer, const char *folder)
{
	pp_copies_add_folder(pp_locator_copies(symbolizer->locator), folder);
}

void pp_symbolizer_add_copy(struct pp_symbolizer *symbolizer, const char *name, uint32_t user,
			    void *bytes, size_t size)
{
	pp_copies_add_bytes(pp_locator_copies(symbolizer->locator), name, user, bytes, size);
}

struct pp_binary *pp_symbolizer_binary(struct pp_symbolizer *symbolizer,
				       const struct pp_module_record *module, uint32_t user)
{
	const char *path_text = intern_path(symbolizer, module->path);
	g_autofree char *id = pp_build_id_text(module->build_id);
	struct pp_bytes image = module->image;
	char copy_key[PP_KEY_SIZE];
	const char *key = pp_binary_key(module, "", copy_key)
				  ? pp_symbolizer_intern(symbolizer, "id %s", *id ? id : copy_key)
				  : pp_symbolizer_intern(symbolizer, "path %s", path_text);
	struct pp_binary *binary = g_hash_table_lookup(symbolizer->binaries, key);

	if (!binary) {
		g_autofree char *name = g_path_get_basename(path_text);

		binary = g_new0(struct pp_binary, 1);
		binary->symbolizer = symbolizer;
		binary->identity = (struct pp_recorded_binary){
			.paths = g_ptr_array_new(),
			.build_id = g_string_chunk_insert_const(symbolizer->strings, id),
			.key = g_string_chunk_insert_const(symbolizer->strings, copy_key),
			.file = module->file,
			.user = user,
		};
		binary->name = g_string_chunk_insert_const(symbolizer->strings, name);
		binary->used_files = g_array_new(FALSE, FALSE, sizeof(struct pp_used_file));
		g_hash_table_insert(symbolizer->binaries, (void *)key, binary);
	}
	if (!g_ptr_array_find(binary->identity.paths, path_text, NULL))
		g_ptr_array_add(binary->identity.paths, (void *)path_text);
	if (image.size && !binary->file && !binary->symtab) {
		binary->is_image = true;
		binary->file = pp_elf_adopt(g_memdup2(image.data, image.size), image.size);
	}
	return binary;
}

const char *pp_binary_key_text(const struct pp_binary *binary)
{
	return binary->identity.key;
}

const char *pp_binary_path(const struct pp_binary *binary)
{
	return binary->identity.paths->pdata[0];
}

const char *pp_binary_name(const struct pp_binary *binary)
{
	return binary->name;
}

const char *pp_binary_build_id(const struct pp_binary *binary)
{
	return binary->identity.build_id;
}

/* For code that no DWARF describes, where only the company that a symbol keeps tells of Ada. */
static const char *name_of_bare_symbol(struct pp_binary *binary, const char *symbol)
{
	if (!symbol || !pp_symtab_has_ada(binary->symtab))
		return pp_symbolizer_name(binary->symbolizer, symbol);

	g_autofree char *text = pp_name_of_ada_symbol(symbol);

	return g_string_chunk_insert_const(binary->symbolizer->strings, text);
}

/*
 * Name code that neither DWARF nor a symbol with a size covers: after a label (a symbol of size
 * zero), or else after the start of its FDE, so that all of a stripped function gets one name.
 */
static void name_by_position(struct pp_binary *binary, uint64_t svma, struct pp_source_frame *frame)
{
	struct pp_svma_range range;
	bool has_start = binary->file && pp_function_range(binary->file, svma, &range);
	uint64_t start_svma = has_start ? range.start : svma;
	const char *label = pp_symtab_label(binary->symtab, svma, has_start ? &start_svma : NULL);

	/*
	 * The FDE of a signal trampoline such as __restore_rt starts one byte before its label,
	 * because unwinders subtract one from a return address before they look it up.
	 */
	if (!label && has_start && svma == start_svma)
		label = pp_symtab_label(binary->symtab, svma + 1, &start_svma);
	frame->named = label != NULL;
	frame->function = pp_symbolizer_name(binary->symbolizer, label)
				  ?: pp_symbolizer_intern(binary->symbolizer, "%s+0x%" PRIx64,
							  binary->name, start_svma);
}

size_t pp_binary_lookup(struct pp_binary *binary, uint64_t svma,
			const struct pp_source_frame **frames_ret)
{
	struct pp_symbolizer *symbolizer = binary->symbolizer;
	struct pp_source_frame frame = { .named = true };
	GArray *frames = g_array_set_size(symbolizer->frames, 0);

	pp_binary_load(binary);
	if (binary->go && pp_go_symbols_lookup(binary->go, svma, frames)) {
		*frames_ret = (const void *)frames->data;
		return frames->len;
	}
	binary->has_other_code = true;

	/* The lines and inlined calls there are those of any one of the functions. */
	frame.function = pp_folded_name(binary, svma);
	frame.folded = frame.function != NULL;
	if (frame.folded) {
		*frames_ret = (const void *)g_array_append_val(frames, frame)->data;
		return 1;
	}

	const char *stub_target = binary->plt ? pp_plt_target(binary->plt, svma) : NULL;
	const char *symbol = pp_symtab_function(binary->symtab, svma);

	frame.function = pp_symbolizer_name(symbolizer, symbol);
	frame.definition.file = pp_symtab_source(binary->symtab, svma);
	g_array_append_val(frames, frame);

	bool is_described = binary->debug_info && !stub_target &&
			    pp_debug_info_lookup(binary->debug_info, svma, frames);
	struct pp_source_frame *outer = &g_array_index(frames, struct pp_source_frame, 0);

	if (stub_target)
		outer->function = pp_symbolizer_intern(symbolizer, "%s@plt",
						       name_of_bare_symbol(binary, stub_target));
	else if (!is_described)
		outer->function = name_of_bare_symbol(binary, symbol);
	if (!outer->function)
		name_by_position(binary, svma, outer);
	*frames_ret = outer;
	return frames->len;
}

void pp_binary_survey_source(struct pp_binary *binary, uint64_t svma)
{
	pp_binary_load(binary);
	if (!binary->debug_info)
		return;
	if (!binary->sources)
		binary->sources = pp_source_survey_create();
	pp_debug_info_survey(binary->debug_info, svma, binary->sources);
}

const struct pp_source_facts *pp_binary_source_facts(struct pp_binary *binary, const char *file)
{
	return binary->sources ? pp_source_survey_find(binary->sources, file) : NULL;
}

const char *pp_binary_lock_variable(struct pp_binary *binary, uint64_t svma)
{
	pp_binary_load(binary);
	if (!binary->variables) {
		binary->variables = pp_variables_create(
			binary->debug_info ? pp_debug_info_dwarf(binary->debug_info) : NULL);
		pp_variables_add(binary->variables, binary->file);
		pp_variables_add(binary->variables, binary->debug_file);
	}
	g_autofree char *name = pp_variables_name_lock(binary->variables, svma);

	return name ? g_string_chunk_insert_const(binary->symbolizer->strings, name) : NULL;
}

/* Other tools show a file's name, and look beside it for its debug file. */
static const char *best_path(struct pp_binary *binary)
{
	struct pp_symbolizer *symbolizer = binary->symbolizer;
	g_autofree char *original =
		binary->file->is_copy ? pp_locate_original(symbolizer->locator, &binary->identity)
				      : NULL;

	return g_string_chunk_insert_const(symbolizer->strings, original ?: binary->file->path);
}

void pp_call_path_find(struct pp_code_place caller, struct pp_code_place callee,
		       struct pp_call_path *path_ret)
{
	pp_binary_load(caller.binary);
	pp_binary_load(callee.binary);
	pp_follow_call(caller, callee, path_ret);
}

bool pp_binary_code(struct pp_binary *binary, uint64_t svma, struct pp_native_code *code_ret)
{
	const struct pp_source_frame *frames;

	pp_binary_lookup(binary, svma, &frames);
	if (!pp_code_bounds_find(binary, svma, code_ret))
		return false;
	const char *name = frames->function, *suffix = pp_code_clone_suffix(binary, svma);

	code_ret->name = strstr(name, suffix)
				 ? name
				 : pp_symbolizer_intern(binary->symbolizer, "%s%s", name, suffix);
	return true;
}

const GArray *pp_binary_functions_of_size(struct pp_binary *binary, uint64_t size)
{
	pp_binary_load(binary);
	if (!binary->functions_by_size)
		binary->functions_by_size = pp_code_by_size(binary->file);
	return g_hash_table_lookup(binary->functions_by_size, GSIZE_TO_POINTER(size));
}

const char *pp_binary_slot_name(struct pp_binary *binary, uint64_t svma)
{
	pp_binary_load(binary);
	return binary->plt ? name_of_bare_symbol(binary, pp_plt_slot_target(binary->plt, svma))
			   : NULL;
}

bool pp_binary_segment(struct pp_binary *binary, uint64_t svma, struct pp_segment *segment_ret)
{
	GElf_Phdr header;

	pp_binary_load(binary);
	if (!binary->file || !binary->file->path || binary->file->is_partial)
		return false;
	if (!binary->best_path)
		binary->best_path = best_path(binary);
	for (int i = 0; gelf_getphdr(binary->file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD || svma - header.p_vaddr >= header.p_memsz)
			continue;
		*segment_ret = (struct pp_segment){ binary->best_path, header.p_vaddr,
						    header.p_memsz, header.p_offset };
		return true;
	}
	return false;
}

struct pp_symbols_status pp_binary_status(struct pp_binary *binary)
{
	pp_binary_load(binary);
	return pp_describe_symbols(binary);
}

static void add_used_file(GArray *files, enum pp_file_role role, const struct pp_elf_file *file)
{
	if (file && file->path)
		g_array_append_vals(files,
				    &(struct pp_used_file){ role, file->path, file->build_id, NULL,
							    file->is_partial },
				    1);
}

const GArray *pp_binary_files(struct pp_binary *binary)
{
	GArray *files = g_array_set_size(binary->used_files, 0);

	pp_binary_load(binary);
	add_used_file(files, PP_FILE_BINARY, binary->file);
	add_used_file(files, PP_FILE_DEBUG, binary->debug_file);
	add_used_file(files, PP_FILE_DWZ, binary->dwz_file);
	if (!binary->debug_info)
		return files;

	const GPtrArray *split = pp_debug_info_split_files(binary->debug_info);

	for (guint i = 0; i < split->len; i += 2) {
		struct pp_used_file file = { PP_FILE_SPLIT_DWARF, split->pdata[i], "",
					     split->pdata[i + 1], false };

		g_array_append_val(files, file);
	}
	return files;
}

void pp_binary_keep(struct pp_binary *binary, const struct pp_keeper *keeper)
{
	if (*binary->identity.key)
		pp_binary_keep_originals(binary, keeper);
}

char *pp_symbol_frame_name(const char *symbol)
{
	return pp_name_of_symbol(symbol);
}
