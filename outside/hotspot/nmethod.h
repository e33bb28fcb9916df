/*
 * The debug information of an nmethod, which is a method that HotSpot has compiled. A PcDesc names
 * the scope of the code that ends at its place. A scope is a method and a bytecode index, and it
 * leads to the scope into which it was inlined. Any memory may be given.
 */
#ifndef PP_OUTSIDE_HOTSPOT_NMETHOD_H
#define PP_OUTSIDE_HOTSPOT_NMETHOD_H

#include "format/code_tables/code_table.h"
#include "interpreters/hotspot/code.h"

/* Offsets by HotSpot's names. Those that a version lacks are PP_HOTSPOT_ABSENT. */
struct pp_nmethod_layout {
	uint16_t compile_id, data_offset, scopes_pcs_offset;
	uint16_t pc_desc_size, pc_offset, scope_decode_offset;
	uint16_t scopes_data_offset;		/* JDK 8, and from 23 on */
	uint16_t scopes_data_begin;		/* between those */
	uint16_t dependencies_offset;		/* up to 22 */
	uint16_t immutable_data;		/* from 23 on */
	uint16_t metadata_offset;		/* up to 24 */
	uint16_t mutable_data, relocation_size; /* from 25 on */
	bool has_all_places;			/* -XX:+DebugNonSafepoints is on */
};

/* False if the JVM's tables lack a part. */
bool pp_nmethod_find_layout(const struct pp_elf *jvm, struct pp_nmethod_layout *layout_ret);

/* What a CODE_LOAD record says of an nmethod. */
struct pp_nmethod_description {
	char *name;
	struct pp_code_table lines, inlines;
};

/* For a PP_BLOB_METHOD. False if its method cannot be read; otherwise clear the result. */
bool pp_nmethod_describe(const struct pp_hotspot_reading *reading,
			 const struct pp_nmethod_layout *layout, const struct pp_blob *blob,
			 struct pp_nmethod_description *description_ret);

void pp_nmethod_description_clear(struct pp_nmethod_description *description);

#endif
