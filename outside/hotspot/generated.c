#include "outside/hotspot/generated.h"

#include <glib.h>

#include "interpreters/hotspot/tables.h"
#include "outside/hotspot/routines.h"

struct described_piece {
	struct pp_extent extent;
	uint64_t identity; /* of its blob */
};

struct pp_generated_code {
	GTree *pieces; /* struct described_piece, as keys; they do not overlap */
	bool has_layout;
	struct pp_nmethod_layout layout;
	uint64_t routines_avma;
};

/* Pieces that overlap are equal. */
static int compare_pieces(const void *one, const void *other, void *unused G_GNUC_UNUSED)
{
	const struct pp_extent *a = one, *b = other;

	return a->avma < b->avma ? -(b->avma - a->avma >= a->size) : a->avma - b->avma >= b->size;
}

struct pp_generated_code *pp_generated_code_new(const struct pp_nmethod_layout *layout,
						uint64_t routines_avma)
{
	struct pp_generated_code *code = g_new0(struct pp_generated_code, 1);

	code->pieces = g_tree_new_full(compare_pieces, NULL, g_free, NULL);
	code->has_layout = layout != NULL;
	if (layout)
		code->layout = *layout;
	code->routines_avma = routines_avma;
	return code;
}

void pp_generated_code_free(struct pp_generated_code *code)
{
	g_tree_unref(code->pieces);
	g_free(code);
}

void pp_generated_code_forget(struct pp_generated_code *code)
{
	g_tree_remove_all(code->pieces);
}

struct pp_generated_code *pp_generated_code_open(const struct pp_hotspot_reading *reading)
{
	const struct pp_reader_owner *owner = &reading->process->owner;
	struct pp_nmethod_layout layout;
	char release[64];
	struct pp_elf jvm;

	if (!pp_elf_open(reading->memory, reading->object_avma, &jvm))
		return NULL;
	bool has_layout = pp_nmethod_find_layout(&jvm, &layout);

	pp_vm_release(&jvm, release, sizeof(release));
	pp_owner_put(owner, &(struct pp_record){ .type = PP_RECORD_RUNTIME,
						 .runtime = { PP_RUNTIME_HOTSPOT, true,
							      pp_text_bytes(release) } });
	if (!has_layout)
		pp_owner_note(owner,
			      "this JVM's tables lack what is needed to name compiled methods");
	else if (!layout.has_all_places)
		pp_owner_note(owner, "this JVM tells lines and inlined methods only at calls and "
				     "safepoints, so an inlined "
				     "method's own time may count for its caller, and at a later "
				     "line; start it with "
				     "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
	return pp_generated_code_new(has_layout ? &layout : NULL,
				     pp_routines_find_list(reading, &jvm));
}

/* No two compilations have the same number. */
static uint64_t identity_of(const struct pp_generated_code *code,
			    const struct pp_hotspot_reading *reading, const struct pp_blob *blob)
{
	uint64_t avma = blob->extent.avma, identity = pp_hash_pair(avma, blob->extent.size);

	if (blob->kind == PP_BLOB_INTERPRETER)
		return identity;
	identity = pp_hash_pair(identity,
				pp_hotspot_word(reading, avma + reading->jvm->layout.blob.name));
	return blob->kind == PP_BLOB_METHOD && code->has_layout
		       ? pp_hash_pair(identity,
				      pp_hotspot_number(reading, avma + code->layout.compile_id, 4))
		       : identity;
}

static void put_code(const struct pp_hotspot_reading *reading, struct pp_extent extent,
		     uint64_t time_ns, struct pp_code_record code)
{
	code.avma = extent.avma;
	code.size = extent.size;
	code.runtime = PP_RUNTIME_HOTSPOT;
	code.flags |= PP_CODE_TIME_IS_LATE;
	pp_owner_put(&reading->process->owner, &(struct pp_record){ .type = PP_RECORD_CODE_LOAD,
								    .time_ns = time_ns,
								    .code = code });
}

/* One that cannot be read gets a record too, or it would have the name of what lay there before. */
static void put_method(const struct pp_generated_code *code,
		       const struct pp_hotspot_reading *reading, const struct pp_blob *blob,
		       struct pp_extent extent, uint64_t time_ns)
{
	struct pp_nmethod_description method;

	if (!code->has_layout || !pp_nmethod_describe(reading, &code->layout, blob, &method)) {
		put_code(reading, extent, time_ns,
			 (struct pp_code_record){ .name = pp_text_bytes("[unread Java method]") });
		return;
	}
	put_code(reading, extent, time_ns,
		 (struct pp_code_record){ .name = pp_text_bytes(method.name),
					  .lines = pp_code_table_bytes(&method.lines),
					  .inlines = pp_code_table_bytes(&method.inlines) });
	pp_nmethod_description_clear(&method);
}

/* Returns the part of the blob's code that the record covers. */
static struct pp_extent put_stub(const struct pp_generated_code *code,
				 const struct pp_hotspot_reading *reading,
				 const struct pp_blob *blob, struct pp_extent extent, uint64_t avma,
				 uint64_t time_ns)
{
	struct pp_routine routine = { .extent = extent };
	char name[128] = "Interpreter";

	if (blob->kind != PP_BLOB_INTERPRETER) {
		uint64_t own_name = pp_hotspot_word(
			reading, blob->extent.avma + reading->jvm->layout.blob.name);

		routine = pp_routine_at(reading, code->routines_avma, extent, avma);
		pp_vm_text(reading->memory, routine.name_avma ?: own_name, name, sizeof(name));
	}
	/* The stubs of virtual and interface calls share blobs. */
	if (g_str_equal(name, "vtable chunks"))
		g_strlcpy(name, "vtable or itable stub", sizeof(name));
	put_code(reading, routine.extent, time_ns,
		 (struct pp_code_record){ .flags = PP_CODE_IS_STUB, .name = pp_text_bytes(name) });
	return routine.extent;
}

void pp_generated_code_meet(struct pp_generated_code *code,
			    const struct pp_hotspot_reading *reading, uint64_t avma,
			    uint64_t time_ns, bool is_unchanged)
{
	if (!pp_hotspot_is_code(reading->jvm, avma))
		return;
	struct described_piece *piece = g_tree_lookup(code->pieces, &(struct pp_extent){ avma, 1 });

	if (piece && is_unchanged)
		return;
	struct pp_blob blob = pp_blob_at(reading, avma);

	if (blob.kind == PP_BLOB_NONE)
		return;
	struct described_piece found = { blob.extent, identity_of(code, reading, &blob) };

	if (piece && piece->identity == found.identity)
		return;
	if (blob.kind != PP_BLOB_INTERPRETER) {
		found.extent.avma = pp_blob_code(reading, &blob);
		found.extent.size = blob.extent.avma + blob.extent.size - found.extent.avma;
	}
	if (!pp_extent_holds(blob.extent, found.extent.avma) ||
	    !pp_extent_holds(found.extent, avma))
		return;
	if (blob.kind == PP_BLOB_METHOD)
		put_method(code, reading, &blob, found.extent, time_ns);
	else
		found.extent = put_stub(code, reading, &blob, found.extent, avma, time_ns);
	while (g_tree_remove(code->pieces, &found))
		continue;
	piece = g_memdup2(&found, sizeof(found));
	g_tree_insert(code->pieces, piece, piece);
}
