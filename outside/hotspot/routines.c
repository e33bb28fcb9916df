#include "outside/hotspot/routines.h"

enum { DESC_NEXT = 0, DESC_GROUP = 8, DESC_NAME = 16, MAX_DESCS = 1 << 12 };

/* JDK 8 has an index before `_begin` and `_end`. */
static struct pp_extent extent_of(const struct pp_hotspot_reading *reading, uint64_t desc)
{
	uint64_t field = desc + (reading->jvm->jdk == 8 ? 32 : 24);
	uint64_t begin = pp_hotspot_word(reading, field);
	uint64_t end = pp_hotspot_word(reading, field + sizeof(begin));

	return (struct pp_extent){ begin, end > begin ? end - begin : 0 };
}

/* The list is the one that leads to the call stub, whose address the JVM's tables give. */
static bool is_list(const struct pp_hotspot_reading *reading, struct pp_extent object,
		    uint64_t desc)
{
	for (unsigned i = 0; i < MAX_DESCS;
	     i++, desc = pp_hotspot_word(reading, desc + DESC_NEXT)) {
		if (desc < PP_LEAST_PAGE_BYTES || desc >> PP_ADDRESS_BITS ||
		    desc % sizeof(desc) != 0 || pp_extent_holds(object, desc) ||
		    pp_hotspot_is_code(reading->jvm, desc) ||
		    !pp_extent_holds(object, pp_hotspot_word(reading, desc + DESC_GROUP)))
			return false;
		struct pp_extent extent = extent_of(reading, desc);

		if (!pp_hotspot_is_code(reading->jvm, extent.avma))
			return false;
		if (pp_extent_holds(extent, reading->jvm->call_stub_return_avma))
			return true;
	}
	return false;
}

uint64_t pp_routines_find_list(const struct pp_hotspot_reading *reading, const struct pp_elf *jvm)
{
	enum { MAX_BYTES = 4 << 20 };
	struct pp_extent object = pp_elf_extent(jvm), data = pp_elf_data(jvm, sizeof(uint64_t));
	uint64_t bss_avma = data.avma + data.size, size = object.avma + object.size - bss_avma;

	for (uint64_t at = 0; data.size > 0 && at < PP_MIN(size, MAX_BYTES); at += sizeof(at)) {
		if (is_list(reading, object, pp_hotspot_word(reading, bss_avma + at)))
			return bss_avma + at;
	}
	return 0;
}

struct pp_routine pp_routine_at(const struct pp_hotspot_reading *reading, uint64_t list_avma,
				struct pp_extent code, uint64_t avma)
{
	uint64_t start = code.avma, end = code.avma + code.size;
	uint64_t desc = list_avma ? pp_hotspot_word(reading, list_avma) : 0;

	for (unsigned i = 0; desc && i < MAX_DESCS;
	     i++, desc = pp_hotspot_word(reading, desc + DESC_NEXT)) {
		struct pp_extent extent = extent_of(reading, desc);

		if (pp_extent_holds(extent, avma))
			return (struct pp_routine){ extent,
						    pp_hotspot_word(reading, desc + DESC_NAME) };
		if (extent.avma > avma)
			end = PP_MIN(end, extent.avma);
		else
			start = PP_MAX(start, extent.avma + extent.size);
	}
	return (struct pp_routine){ .extent = { start, end - start } };
}
