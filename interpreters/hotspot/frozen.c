#include "interpreters/hotspot/frozen.h"

#include "interpreters/hotspot/arch.h"
#include "interpreters/hotspot/methods.h"
#include "interpreters/hotspot/tables.h"

/* An object begins with its mark word, and its class is in that or follows it. */
enum { KLASS_OFFSET = 8, COMPACT_KLASS_SHIFT = 42, FORWARDED = 3 };

struct heap_answers {
	uint64_t oop_base, oop_shift, klass_base, klass_shift, z_globals;
	uint16_t z_bad_mask, z_shift, super, layout_helper, fields, array_data;
};

#define QUERY(member, type, field) PP_VM_QUERY(struct heap_answers, member, type, field)

static const struct pp_vm_query queries[] = {
	QUERY(oop_base, "CompressedOops", "_narrow_oop._base"),
	QUERY(oop_base, "CompressedOops", "_base"),
	QUERY(oop_shift, "CompressedOops", "_narrow_oop._shift"),
	QUERY(oop_shift, "CompressedOops", "_shift"),
	QUERY(klass_base, "CompressedKlassPointers", "_narrow_klass._base"),
	QUERY(klass_base, "CompressedKlassPointers", "_base"),
	QUERY(klass_shift, "CompressedKlassPointers", "_narrow_klass._shift"),
	QUERY(klass_shift, "CompressedKlassPointers", "_shift"),
	QUERY(z_globals, "ZGlobalsForVMStructs", "_instance_p"),
	QUERY(z_bad_mask, "ZGlobalsForVMStructs", "_ZPointerLoadBadMask"),
	QUERY(z_shift, "ZGlobalsForVMStructs", "_ZPointerLoadShift"),
	QUERY(super, "Klass", "_super"),
	QUERY(layout_helper, "Klass", "_layout_helper"),
	QUERY(fields, "InstanceKlass", "_fieldinfo_stream"),
	QUERY(array_data, "Array<u1>", "_data"),
};

/* The class of an object, or 0 if the collector has moved it. */
static uint64_t klass_of(const struct pp_hotspot_reading *reading,
			 const struct pp_hotspot_frozen_layout *frozen, uint64_t object)
{
	uint64_t mark = pp_hotspot_word(reading, object);
	uint64_t word = pp_hotspot_word(reading, object + KLASS_OFFSET);

	if ((mark & FORWARDED) == FORWARDED)
		return 0;
	if (!frozen->has_narrow_klasses)
		return word;
	word = frozen->has_compact_headers ? mark >> COMPACT_KLASS_SHIFT : (uint32_t)word;
	return frozen->klass_base + (word << frozen->klass_shift);
}

/* ZGC keeps a colour in a reference's low bits, which says whether it is up to date. */
static bool load_reference(const struct pp_hotspot_reading *reading,
			   const struct pp_hotspot_frozen_layout *frozen, uint64_t avma,
			   uint64_t *object_ret)
{
	enum { Z_COLOUR_BITS = 16 };
	uint64_t word = pp_hotspot_number(reading, avma, frozen->has_narrow_oops ? 4 : 8);

	if (!frozen->z_shift_avma) {
		*object_ret = word && frozen->has_narrow_oops
				      ? frozen->oop_base + (word << frozen->oop_shift)
				      : word;
		return true;
	}
	bool is_null = word >> Z_COLOUR_BITS == 0;

	*object_ret = is_null ? 0 : word >> pp_hotspot_word(reading, frozen->z_shift_avma) % 64;
	return is_null || !(word & pp_hotspot_word(reading, frozen->z_bad_mask_avma));
}

/*
 * The offset of a field that the class itself declares, or 0. Its stream has two counts, and then
 * for each field a name, a signature, an offset, two sets of flags, and a number for some of those.
 */
static uint16_t own_field(const struct pp_hotspot_reading *reading,
			  const struct heap_answers *answers, uint64_t klass, const char *name)
{
	enum { MAX_FIELDS = 64, INITIALIZED = 1, GENERIC = 4, CONTENDED = 16 };
	uint64_t pool = pp_hotspot_word(reading, klass + reading->jvm->layout.klass.constants);
	uint64_t at = pp_hotspot_word(reading, klass + answers->fields) + answers->array_data;
	uint32_t count = pp_java_take_number(reading, &at);

	pp_java_take_number(reading, &at);
	for (unsigned i = 0; i < count && i < MAX_FIELDS; i++) {
		uint32_t numbers[5];

		for (size_t j = 0; j < PP_COUNT_OF(numbers); j++)
			numbers[j] = pp_java_take_number(reading, &at);
		if (pp_java_constant_is(reading, pool, numbers[0], name))
			return numbers[2];
		for (uint32_t left = numbers[4] & (INITIALIZED | GENERIC | CONTENDED); left;
		     left &= left - 1)
			pp_java_take_number(reading, &at);
	}
	return 0;
}

/* Continuation.tail, from any subclass. */
static uint16_t tail_field(const struct pp_hotspot_reading *reading,
			   const struct heap_answers *answers, uint64_t klass)
{
	enum { MAX_DEPTH = 8 };
	uint16_t offset = 0;

	for (unsigned i = 0; i < MAX_DEPTH && klass; i++) {
		offset = own_field(reading, answers, klass, "tail") ?: offset;
		klass = pp_hotspot_word(reading, klass + answers->super);
	}
	return offset;
}

static bool is_flag_set(const struct pp_hotspot_reading *reading, const struct pp_elf *elf,
			const char *name, bool if_absent)
{
	uint64_t avma = pp_vm_flag(elf, name);

	return avma ? pp_hotspot_number(reading, avma, 1) : if_absent;
}

static struct pp_hotspot_frozen_layout read_references(const struct pp_hotspot_reading *reading,
						       const struct pp_elf *elf,
						       const struct heap_answers *answers)
{
	uint64_t z_globals = pp_hotspot_word(reading, answers->z_globals);
	struct pp_hotspot_frozen_layout frozen = {
		.oop_base = pp_hotspot_word(reading, answers->oop_base),
		.oop_shift = pp_hotspot_number(reading, answers->oop_shift, 4) % 64,
		.klass_base = pp_hotspot_word(reading, answers->klass_base),
		.klass_shift = pp_hotspot_number(reading, answers->klass_shift, 4) % 64,
		.has_narrow_oops = is_flag_set(reading, elf, "UseCompressedOops", false),
		.has_narrow_klasses = is_flag_set(reading, elf, "UseCompressedClassPointers", true),
		.has_compact_headers = is_flag_set(reading, elf, "UseCompactObjectHeaders", false),
	};

	if (is_flag_set(reading, elf, "UseZGC", false) &&
	    is_flag_set(reading, elf, "ZGenerational", true)) {
		frozen.z_bad_mask_avma = pp_hotspot_word(reading, z_globals + answers->z_bad_mask);
		frozen.z_shift_avma = pp_hotspot_word(reading, z_globals + answers->z_shift);
	}
	return frozen;
}

/* The fields are Java's, and so are learnt from the first Continuation that has frozen frames. */
static PP_RARE bool learn_layout(const struct pp_hotspot_reading *reading, uint64_t continuation)
{
	enum { MAX_FAILURES = 32 };
	struct pp_hotspot *jvm = reading->jvm;
	struct heap_answers answers = { 0 };
	struct pp_elf elf;
	uint64_t chunk;

	if (jvm->frozen_failures >= MAX_FAILURES ||
	    !pp_elf_open(reading->memory, reading->object_avma, &elf))
		return false;
	pp_vm_ask(&elf, queries, PP_COUNT_OF(queries), &answers);
	struct pp_hotspot_frozen_layout frozen = read_references(reading, &elf, &answers);

	frozen.tail = tail_field(reading, &answers, klass_of(reading, &frozen, continuation));
	if (frozen.tail && load_reference(reading, &frozen, continuation + frozen.tail, &chunk))
		frozen.chunk_klass = klass_of(reading, &frozen, chunk);
	frozen.parent = own_field(reading, &answers, frozen.chunk_klass, "parent");
	frozen.size = own_field(reading, &answers, frozen.chunk_klass, "size");
	frozen.sp = own_field(reading, &answers, frozen.chunk_klass, "sp");
	frozen.bottom = own_field(reading, &answers, frozen.chunk_klass, "bottom");
	frozen.argsize = own_field(reading, &answers, frozen.chunk_klass, "argsize");
	/* The frames follow the fields. This is the size of those, but for a flag in bit 0. */
	frozen.stack =
		pp_hotspot_number(reading, frozen.chunk_klass + answers.layout_helper, 4) & ~7;
	if (!frozen.parent || !frozen.size || !frozen.sp || !(frozen.bottom || frozen.argsize)) {
		jvm->frozen_failures++;
		return false;
	}
	jvm->frozen = frozen;
	jvm->has_frozen_layout = true;
	return true;
}

/* JDK 23 keeps `bottom` where earlier ones have to subtract `argsize`. All count words. */
static bool read_chunk(const struct pp_hotspot_reading *reading, uint64_t object,
		       struct pp_stack_chunk *chunk_ret)
{
	const struct pp_hotspot_frozen_layout *frozen = &reading->jvm->frozen;

	*chunk_ret = (struct pp_stack_chunk){ 0 };
	if (!object)
		return true;
	uint64_t size = pp_hotspot_number(reading, object + frozen->size, 4);
	uint64_t sp = pp_hotspot_number(reading, object + frozen->sp, 4);
	uint64_t end = frozen->bottom
			       ? pp_hotspot_number(reading, object + frozen->bottom, 4)
			       : size - pp_hotspot_number(reading, object + frozen->argsize, 4);

	chunk_ret->sp = object + frozen->stack + sp * sizeof(uint64_t);
	chunk_ret->end = object + frozen->stack + end * sizeof(uint64_t);
	return klass_of(reading, frozen, object) == frozen->chunk_klass && end <= size &&
	       load_reference(reading, frozen, object + frozen->parent, &chunk_ret->parent);
}

bool pp_stack_chunk_first(const struct pp_hotspot_reading *reading, uint64_t entry,
			  struct pp_stack_chunk *chunk_ret)
{
	const struct pp_hotspot_frozen_layout *frozen = &reading->jvm->frozen;
	uint64_t continuation = pp_hotspot_word(reading, entry + PP_HOTSPOT_ENTRY_CONT), tail;

	return (reading->jvm->has_frozen_layout || learn_layout(reading, continuation)) &&
	       klass_of(reading, frozen, continuation) &&
	       load_reference(reading, frozen, continuation + frozen->tail, &tail) && tail &&
	       read_chunk(reading, tail, chunk_ret);
}

bool pp_stack_chunk_next(const struct pp_hotspot_reading *reading, struct pp_stack_chunk *chunk)
{
	return read_chunk(reading, chunk->parent, chunk);
}
