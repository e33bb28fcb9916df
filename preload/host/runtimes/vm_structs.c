#include "preload/host/runtimes/vm_structs.h"

#include <string.h>

#include "preload/signal_safe/pure/text.h"

static uint64_t word_at(uint64_t avma)
{
	return avma ? *(const uint64_t *)avma : 0;
}

static bool is_text_at(uint64_t avma, const char *text)
{
	return word_at(avma) && strcmp((const char *)word_at(avma), text) == 0;
}

/* The value of the variable gHotSpotVM + `table` + `ending`, or 0. */
static uint64_t variable(const struct pp_elf *jvm, const char *table, const char *ending)
{
	char name[64];

	pp_format(name, sizeof(name), "gHotSpotVM%s%s", table, ending);
	return word_at(pp_elf_export(jvm, name));
}

/*
 * A column of the row for `type` and, unless that is NULL, its `field`; or 0. More variables give
 * each column's offset and the rows' stride. The last row has no type.
 */
static uint64_t look_up(const struct pp_elf *jvm, const char *type, const char *field,
			const char *column)
{
	const char *table = field ? "Struct" : "Type";
	uint64_t stride = variable(jvm, table, "EntryArrayStride");
	uint64_t type_offset = variable(jvm, table, "EntryTypeNameOffset");
	uint64_t field_offset = variable(jvm, table, "EntryFieldNameOffset");

	for (uint64_t row = variable(jvm, table, "s"); row && stride && word_at(row + type_offset);
	     row += stride) {
		if (is_text_at(row + type_offset, type) &&
		    (!field || is_text_at(row + field_offset, field)))
			return word_at(row + variable(jvm, table, column));
	}
	return 0;
}

static uint64_t static_field(const struct pp_elf *jvm, const char *type, const char *field)
{
	return word_at(look_up(jvm, type, field, "EntryAddressOffset"));
}

const char *pp_vm_release(const struct pp_elf *jvm)
{
	return (const char *)static_field(jvm, "Abstract_VM_Version", "_s_vm_release");
}

void *pp_vm_flag(const struct pp_elf *jvm, const char *name)
{
	const char *type =
		static_field(jvm, "JVMFlag", "flags") ? "JVMFlag" : "Flag"; /* before 11 */
	uint64_t flag = static_field(jvm, type, "flags");
	uint64_t size = look_up(jvm, type, NULL, "EntrySizeOffset");
	uint64_t name_offset = look_up(jvm, type, "_name", "EntryOffsetOffset");
	uint64_t value_offset = look_up(jvm, type, "_addr", "EntryOffsetOffset");

	if (!flag || !size || name_offset == value_offset)
		return NULL;
	for (uint64_t left = static_field(jvm, type, "numFlags"); left > 0; left--, flag += size) {
		if (is_text_at(flag + name_offset, name))
			return (void *)word_at(flag + value_offset);
	}
	return NULL;
}

struct pp_extent pp_vm_interpreter(const struct pp_elf *jvm)
{
	uint64_t queue = static_field(jvm, "AbstractInterpreter", "_code");
	uint64_t start_offset = look_up(jvm, "StubQueue", "_stub_buffer", "EntryOffsetOffset");
	uint64_t size_offset = look_up(jvm, "StubQueue", "_buffer_limit", "EntryOffsetOffset");

	if (!queue || !start_offset || !size_offset)
		return (struct pp_extent){ 0 };
	return (struct pp_extent){ word_at(queue + start_offset),
				   *(const int32_t *)(queue + size_offset) };
}

const uint32_t *pp_vm_collection_count(const struct pp_elf *jvm)
{
	uint64_t heap = static_field(jvm, "Universe", "_collectedHeap");
	uint64_t offset = look_up(jvm, "CollectedHeap", "_total_collections", "EntryOffsetOffset");

	return heap && offset ? (const uint32_t *)(heap + offset) : NULL;
}
