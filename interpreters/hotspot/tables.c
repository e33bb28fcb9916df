#include "interpreters/hotspot/tables.h"

#include <string.h>

#include "format/text.h"
#include "interpreters/base/reader.h"

enum { MAX_ROWS = 1 << 13, NAME_SIZE = 48 };

void pp_vm_text(struct pp_memory *memory, uint64_t avma, char *text_ret, size_t size)
{
	text_ret[pp_memory_copy(memory, avma, text_ret, size - 1)] = 0;
}

/* The value of the variable gHotSpotVM + `table` + `ending`, or 0. */
static uint64_t variable(const struct pp_elf *jvm, const char *table, const char *ending)
{
	char name[64];

	pp_format(name, sizeof(name), "gHotSpotVM%s%s", table, ending);
	return pp_word_at(jvm->memory, pp_elf_export(jvm, name));
}

static void answer(const struct pp_vm_query *query, uint64_t value, void *answers)
{
	memcpy((char *)answers + query->member_offset, &value, query->member_size);
}

/* More variables give each column's offset, and the rows' stride. The last row has no type. */
static void search(const struct pp_elf *jvm, bool has_fields, const struct pp_vm_query *queries,
		   size_t count, void *answers)
{
	const char *table = has_fields ? "Struct" : "Type";
	struct pp_memory *memory = jvm->memory;
	uint64_t row = variable(jvm, table, "s"), stride = variable(jvm, table, "EntryArrayStride");
	uint64_t type_column = variable(jvm, table, "EntryTypeNameOffset");
	uint64_t field_column = variable(jvm, table, "EntryFieldNameOffset");
	uint64_t address_column = variable(jvm, table, "EntryAddressOffset");
	uint64_t number_column =
		variable(jvm, table, has_fields ? "EntryOffsetOffset" : "EntrySizeOffset");

	for (unsigned i = 0; i < MAX_ROWS && stride; i++, row += stride) {
		char type[NAME_SIZE], field[NAME_SIZE] = "";

		pp_vm_text(memory, pp_word_at(memory, row + type_column), type, sizeof(type));
		if (!type[0])
			return;
		for (const struct pp_vm_query *query = queries; query < queries + count; query++) {
			if ((query->field != NULL) != has_fields || strcmp(query->type, type) != 0)
				continue;
			if (has_fields && !field[0])
				pp_vm_text(memory, pp_word_at(memory, row + field_column), field,
					   sizeof(field));
			uint64_t column = query->member_size == sizeof(uint64_t) ? address_column
										 : number_column;

			if (!has_fields || strcmp(query->field, field) == 0)
				answer(query, pp_word_at(memory, row + column), answers);
		}
	}
}

void pp_vm_ask(const struct pp_elf *jvm, const struct pp_vm_query *queries, size_t count,
	       void *answers)
{
	search(jvm, true, queries, count, answers);
	search(jvm, false, queries, count, answers);
}

uint64_t pp_vm_static(const struct pp_elf *jvm, const char *type, const char *field)
{
	uint64_t avma = 0;

	search(jvm, true, &(struct pp_vm_query){ type, field, 0, sizeof(avma) }, 1, &avma);
	return avma;
}

void pp_vm_release(const struct pp_elf *jvm, char *text_ret, size_t size)
{
	uint64_t avma = pp_vm_static(jvm, "Abstract_VM_Version", "_s_vm_release");

	pp_vm_text(jvm->memory, pp_word_at(jvm->memory, avma), text_ret, size);
}

struct vm_flag_table {
	uint64_t flags_avma, count_avma;
	uint16_t size, name, value;
};

/* The type was named Flag before JDK 11. */
#define FLAG_QUERIES(member, field)                                                                \
	PP_VM_QUERY(struct vm_flag_table, member, "JVMFlag", field),                               \
		PP_VM_QUERY(struct vm_flag_table, member, "Flag", field)

uint64_t pp_vm_flag(const struct pp_elf *jvm, const char *name)
{
	static const struct pp_vm_query queries[] = {
		FLAG_QUERIES(flags_avma, "flags"), FLAG_QUERIES(count_avma, "numFlags"),
		FLAG_QUERIES(size, NULL),	   FLAG_QUERIES(name, "_name"),
		FLAG_QUERIES(value, "_addr"),
	};
	struct pp_memory *memory = jvm->memory;
	struct vm_flag_table table = { 0 };

	pp_vm_ask(jvm, queries, PP_COUNT_OF(queries), &table);
	uint64_t flag = pp_word_at(memory, table.flags_avma);
	uint64_t count = pp_word_at(memory, table.count_avma);

	for (unsigned i = 0; i < count && i < MAX_ROWS; i++, flag += table.size) {
		char found[NAME_SIZE];

		pp_vm_text(memory, pp_word_at(memory, flag + table.name), found, sizeof(found));
		if (strcmp(found, name) == 0 && table.name != table.value)
			return pp_word_at(memory, flag + table.value);
	}
	return 0;
}
