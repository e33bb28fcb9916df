#include "tests/unit/support/made_nmethod.h"

#include <glib.h>

#include "tests/unit/support/made_jvm.h"

/* The blob's own header is full, so the other fields lie in the JVM's spare memory. */
enum { DATA = PP_JVM_BASE + 0x800 };

struct made_symbol {
	uint16_t length;
	char body[6];
};

struct made_method {
	uint64_t const_method, constants;
	uint16_t flags, code_size, name_index;
	uint8_t bytecode[2], lines[8];
};

struct made_nmethod {
	uint64_t method, immutable_data, mutable_data;
	uint32_t compile_id, relocation_size, pcs_offset, scopes_offset;
	int32_t pcs[6][2];
	uint8_t scopes[16];
	uint64_t metadata[2];
	struct made_method methods[2];
	uint64_t klass_name, klass_constants;
	uint64_t pool_holder;
	uint32_t pool_length, source_file_index;
	uint64_t constants[4];
	struct made_symbol symbols[4];
};

#define AT(member) (DATA + offsetof(struct made_nmethod, member))
#define OFFSET(member, base) (AT(member) - (base))

static void describe_methods(struct pp_hotspot *jvm)
{
	const uint64_t body = AT(methods[0].constants), pool = AT(pool_holder);

	jvm->layout.const_method = (typeof(jvm->layout.const_method)){
		.size = OFFSET(methods[0].bytecode, body),
		.flags = OFFSET(methods[0].flags, body),
		.code_size = OFFSET(methods[0].code_size, body),
		.name_index = OFFSET(methods[0].name_index, body),
	};
	jvm->layout.pool =
		(typeof(jvm->layout.pool)){ OFFSET(constants, pool), 0, OFFSET(pool_length, pool) };
	jvm->layout.klass = (typeof(jvm->layout.klass)){ 0, sizeof(uint64_t) };
	jvm->layout.symbol = (typeof(jvm->layout.symbol)){ 0, offsetof(struct made_symbol, body) };
	jvm->variants.pool_source_file = OFFSET(source_file_index, pool);
}

struct pp_nmethod_layout pp_made_nmethod_reset(uint32_t compile_id)
{
	/* Each byte of a number is raised by one. A line table begins with a long entry. */
	const struct made_nmethod made = {
		.method = AT(methods[0]),
		.immutable_data = AT(pcs),
		.mutable_data = AT(metadata) - 8,
		.compile_id = compile_id,
		.relocation_size = 8,
		.scopes_offset = OFFSET(scopes, AT(pcs)),
		.pcs = { { -1, 0 }, { 16, 1 }, { 32, 4 }, { 48, 7 }, { 64, 13 }, { INT32_MAX, 0 } },
		.scopes = { 0xff, 1, 2, 2, 2, 3, 2, 2, 3, 3, 1, 2, 3, 11, 3, 2 },
		.metadata = { AT(methods[0]), AT(methods[1]) },
		.methods = { { AT(methods[0].constants),
			       AT(pool_holder),
			       1,
			       2,
			       1,
			       { 0 },
			       { 0xff, 1, 21, 1 << 3 | 1 } },
			     { AT(methods[1].constants),
			       AT(pool_holder),
			       1,
			       2,
			       2,
			       { 0 },
			       { 0xff, 1, 41, 1 << 3 | 1 } } },
		.klass_name = AT(symbols[0]),
		.klass_constants = AT(pool_holder),
		.pool_holder = AT(klass_name),
		.pool_length = 4,
		.source_file_index = 3,
		.constants = { 0, AT(symbols[1]), AT(symbols[2]), AT(symbols[3]) },
		.symbols = { { 3, "a/B" },
			     { 5, "outer" },
			     { 5, "inner" },
			     { 6, { 'B', '.', 'j', 'a', 'v', 'a' } } },
	};

	pp_made_jvm_reset();
	pp_made_jvm_put(DATA, &made, sizeof(made));
	struct pp_hotspot_reading reading = pp_made_jvm_reading();
	uint64_t blob = pp_blob_at(&reading, PP_JVM_METHOD).extent.avma;

	describe_methods(reading.jvm);
	reading.jvm->layout.nmethod.method = OFFSET(method, blob);
	return (struct pp_nmethod_layout){ .compile_id = OFFSET(compile_id, blob),
					   .scopes_pcs_offset = OFFSET(pcs_offset, blob),
					   .pc_desc_size = sizeof(made.pcs[0]),
					   .scope_decode_offset = sizeof(made.pcs[0][0]),
					   .scopes_data_offset = OFFSET(scopes_offset, blob),
					   .scopes_data_begin = PP_HOTSPOT_ABSENT,
					   .dependencies_offset = PP_HOTSPOT_ABSENT,
					   .immutable_data = OFFSET(immutable_data, blob),
					   .metadata_offset = PP_HOTSPOT_ABSENT,
					   .mutable_data = OFFSET(mutable_data, blob),
					   .relocation_size = OFFSET(relocation_size, blob) };
}

size_t pp_made_nmethod_read_garbage(struct pp_bytes input)
{
	struct pp_cursor cursor = pp_cursor_over(input.data, input.size);
	struct pp_nmethod_layout layout = pp_made_nmethod_reset(1);
	struct pp_hotspot_reading reading = pp_made_jvm_reading();
	struct pp_blob blob = pp_blob_at(&reading, PP_JVM_METHOD);
	struct pp_nmethod_description description;

	while (cursor.left >= 2) {
		uint64_t avma = DATA + pp_cursor_u8(&cursor) % sizeof(struct made_nmethod);

		pp_made_jvm_put(avma, &(uint8_t){ pp_cursor_u8(&cursor) }, 1);
	}
	if (!pp_nmethod_describe(&reading, &layout, &blob, &description))
		return 0;
	size_t size = description.lines.size + description.inlines.size;

	cursor = pp_cursor_over(description.lines.bytes, description.lines.size);
	for (uint64_t before = 0, offset; cursor.left > 0; before = offset) {
		offset = pp_cursor_uleb(&cursor);
		pp_cursor_uleb(&cursor);
		pp_cursor_string(&cursor);
		g_assert(!cursor.failed && offset >= before && offset < blob.extent.size);
	}
	pp_nmethod_description_clear(&description);
	return size;
}
