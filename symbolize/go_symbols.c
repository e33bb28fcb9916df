#include "symbolize/go_symbols.h"

#include "format/go/inlining.h"
#include "symbolize/names.h"
#include "symbolize/symbolize.h"

/* Far more than the compiler nests. It ends a circle in a damaged table. */
enum { MAX_INLINED_DEPTH = 256 };

struct pp_go_symbols {
	struct pp_go_table table;
	struct pp_go_inlining inlining;
	bool has_inlining;
	GStringChunk *strings;
	bool lines;
};

static struct pp_go_image image_of(const struct pp_elf_file *file)
{
	struct pp_go_image image = { .bytes = pp_elf_bytes(file) };
	struct pp_cursor in = pp_cursor_over(image.bytes.data, image.bytes.size);
	GElf_Ehdr header;

	if (gelf_getehdr(file->elf, &header)) {
		pp_cursor_take(&in, header.e_phoff);
		image.headers = pp_cursor_take(&in, header.e_phnum * sizeof(Elf64_Phdr));
	}
	return image;
}

struct pp_go_symbols *pp_go_symbols_open(const struct pp_elf_file *file, GStringChunk *strings,
					 bool lines)
{
	struct pp_go_symbols symbols = { .strings = strings, .lines = lines };
	struct pp_go_image image = image_of(file);
	struct pp_go_range data;
	uint64_t module_svma = 0;

	for (size_t next = 0; !module_svma && pp_go_image_next_data(&image, &next, &data);)
		module_svma = pp_go_module_search(&image, data);
	if (!module_svma || !pp_go_table_open(&image, module_svma, &symbols.table))
		return NULL;
	symbols.has_inlining = pp_go_inlining_open(&symbols.table, &symbols.inlining);
	return g_memdup2(&symbols, sizeof(symbols));
}

static struct pp_source_frame frame_of(const struct pp_go_symbols *symbols,
				       const struct pp_go_function *function, struct pp_bytes name,
				       uint64_t svma)
{
	g_autofree char *text = pp_name_of_go_symbol(name.data);
	struct pp_source_frame frame = {
		.function = g_string_chunk_insert_const(symbols->strings, text),
		.named = true,
	};
	struct pp_bytes file = symbols->lines ? pp_go_file(&symbols->table, function, svma)
					      : (struct pp_bytes){ 0 };

	if (file.size > 0) {
		frame.file = g_string_chunk_insert_const(symbols->strings, file.data);
		frame.line = pp_go_line(&symbols->table, function, svma);
	}
	return frame;
}

bool pp_go_symbols_lookup(const struct pp_go_symbols *symbols, uint64_t svma, GArray *frames)
{
	const struct pp_go_table *table = &symbols->table;
	struct pp_go_inlined_call call;
	struct pp_go_function function;
	struct pp_source_frame frame;

	if (!pp_go_function_at(table, svma, &function) ||
	    !pp_go_sp_offset(table, &function, svma, &(struct pp_go_value){ 0 }))
		return false;
	for (; symbols->has_inlining && frames->len < MAX_INLINED_DEPTH &&
	       pp_go_inlined_call_at(table, &symbols->inlining, &function, svma, &call);
	     svma = call.call_svma) {
		frame = frame_of(symbols, &function, call.name, svma);
		frame.inlined = true;
		g_array_prepend_val(frames, frame);
	}
	frame = frame_of(symbols, &function, function.name, svma);
	g_array_prepend_val(frames, frame);
	return true;
}

bool pp_go_symbols_range(const struct pp_go_symbols *symbols, uint64_t svma,
			 struct pp_svma_range *range_ret)
{
	struct pp_go_function function;
	struct pp_go_value offset;
	uint64_t end_svma = svma;

	if (!pp_go_function_at(&symbols->table, svma, &function))
		return false;
	while (pp_go_sp_offset(&symbols->table, &function, end_svma, &offset) &&
	       offset.end_svma > end_svma)
		end_svma = offset.end_svma;
	*range_ret = (struct pp_svma_range){ .start = function.start_svma, .end = end_svma };
	return end_svma > svma;
}
