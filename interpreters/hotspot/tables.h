/*
 * The tables in which HotSpot describes its own structures and flags to debuggers (vmStructs). They
 * are complete once the constructors of libjvm.so have run.
 *
 * Context: async-signal-safe. A search reads a thousand rows, so its results are worth keeping.
 *          It goes back and forth between a few pages, so the target should cache its views.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_TABLES_H
#define PP_INTERPRETERS_HOTSPOT_TABLES_H

#include "format/common.h"
#include "unwind/elf/loaded_elf.h"

/* A question, and the member of the asker's structure that takes the answer. */
struct pp_vm_query {
	const char *type;
	const char *field; /* NULL asks for the size of the type */
	uint16_t member_offset;
	uint16_t member_size; /* 2 for a size or an offset; 8 for the address of a static field */
};

#define PP_VM_QUERY(structure, member, type, field)                                                \
	{                                                                                          \
		type, field, offsetof(structure, member), sizeof(((structure *)0)->member)         \
	}

/* Members that the tables have no answer for are left alone. */
void pp_vm_ask(const struct pp_elf *jvm, const struct pp_vm_query *queries, size_t count,
	       void *answers);

/* The address of one static field, or 0. */
uint64_t pp_vm_static(const struct pp_elf *jvm, const char *type, const char *field);

/* The JVM's version, cut to fit. Empty if the object is not HotSpot. */
void pp_vm_release(const struct pp_elf *jvm, char *text_ret, size_t size);

/* The address of the value of the -XX flag of this name, or 0. */
uint64_t pp_vm_flag(const struct pp_elf *jvm, const char *name);

/* A C string of the target's, cut to fit. Empty if it cannot be read. */
void pp_vm_text(struct pp_memory *memory, uint64_t avma, char *text_ret, size_t size);

#endif
