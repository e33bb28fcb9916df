/*
 * Addresses to functions, inlined frames and source lines.
 *
 * An `svma` (stated virtual memory address) is an address as the ELF file gives it: the address in
 * the process minus the module's load bias.
 *
 * Nothing is read until it is asked for, and nothing here fails: a binary that is missing,
 * changed or damaged yields frames named by address, and a status that says why.
 *
 * Ownership: the symbolizer owns every binary and string that it returns, until it is destroyed.
 *            Strings hold whatever bytes the binary does: escape them before showing them.
 * Context:   one thread at a time.
 */
#ifndef PP_SYMBOLIZE_SYMBOLIZE_H
#define PP_SYMBOLIZE_SYMBOLIZE_H

#include <glib.h>
#include <sys/stat.h>

#include "format/stream/records.h"

struct pp_symbolizer;

/* One ELF file, however many processes load it, wherever, and under whatever path. */
struct pp_binary;

/* Copied by pp_symbolizer_create. All zero is the default. */
struct pp_symbolizer_options {
	const char *const *symbol_folders; /* --symbols, searched to any depth; ends with NULL */
	const char *sysroot;		   /* --sysroot: tried before / for every path */
	bool lines;			   /* also find files and lines, which takes longer */
	bool is_keeping; /* it is for pp_binary_keep alone, and maps no file and asks no server */
	/* Called before a step that may be long, with words such as "downloading symbols of". */
	void (*progress)(void *context, const char *action, const char *binary_name);
	void *context;
};

/*
 * Where a function is defined, as far as that tells it from others of its name. The file is NULL or
 * "", and a number 0, if it is not known or not needed.
 */
struct pp_definition {
	const char *file;
	uint32_t line, column;
};

struct pp_source_frame {
	/* Never NULL: the demangled name alone, `foo@plt`, or `libfoo.so+0xSTART`. */
	const char *function;
	struct pp_definition definition;
	const char *file; /* where this frame is executing or calling; NULL if not known */
	uint32_t line;	  /* 0 if not known */
	bool inlined;	  /* into the frame before it */
	bool folded;	  /* several functions share the code, and the name is `a | b` */
	bool named;	  /* false for `libfoo.so+0xSTART` */
};

enum pp_symbols_level {
	PP_SYMBOLS_NO_FILE,    /* not found, not readable or not ELF */
	PP_SYMBOLS_MISMATCH,   /* only a file with another build id was found; it is not used */
	PP_SYMBOLS_EXPORTED,   /* stripped: names of exported functions only */
	PP_SYMBOLS_FUNCTIONS,  /* every function's name, but no inlined frames or lines */
	PP_SYMBOLS_DEBUG_INFO, /* everything */
};

struct pp_symbols_status {
	enum pp_symbols_level level;
	const char *problem; /* a phrase such as "is stripped"; NULL if nothing is missing */
	const char *advice;  /* a phrase such as "install libc6-dbg"; NULL likewise */
};

enum pp_file_role {
	PP_FILE_BINARY,
	PP_FILE_DEBUG,	     /* a separate debug file, as from objcopy --only-keep-debug */
	PP_FILE_DWZ,	     /* DWARF that dwz has moved out of several files (.gnu_debugaltlink) */
	PP_FILE_SPLIT_DWARF, /* a .dwo or .dwp file, from -gsplit-dwarf */
};

struct pp_used_file {
	enum pp_file_role role;
	const char *path;
	const char *build_id; /* in hex; empty if it has none */
	const char *link;     /* of split DWARF: the path by which the binary names it */
	bool is_partial;      /* it has only the tables that a process had in memory */
};

/* `options` may be NULL. */
struct pp_symbolizer *pp_symbolizer_create(const struct pp_symbolizer_options *options);
void pp_symbolizer_destroy(struct pp_symbolizer *symbolizer);
typedef struct pp_symbolizer pp_symbolizer; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_symbolizer, pp_symbolizer_destroy)

/* Another reference, which any thread may release with pp_symbolizer_destroy. */
struct pp_symbolizer *pp_symbolizer_share(struct pp_symbolizer *symbolizer);

/* How many binaries it has been told of. */
size_t pp_symbolizer_count(const struct pp_symbolizer *symbolizer);

/*
 * Let the next lookup search again for binaries of which no file was found, since a copy may have
 * come. A binary waits for twice as many of these calls each time.
 */
void pp_symbolizer_retry_missing(struct pp_symbolizer *symbolizer);

/*
 * Places with copies of binaries, named as format/files/binary_keys.h says. Add them before any
 * lookup. A copy is preferred to the file at the recorded path, which may change while it is read.
 *
 * A `user` other than 0 is another user, who could have made the thing up. What comes from that
 * user, or is that user's file, serves only that user's modules.
 */

/* A store, which has a folder for each binary. */
void pp_symbolizer_add_store(struct pp_symbolizer *symbolizer, const char *folder);
/* The name of that folder, to be freed. */
char *pp_store_entry_name(const char *key, uint32_t user);
/* A folder that has the copies directly in it. */
void pp_symbolizer_add_copies(struct pp_symbolizer *symbolizer, const char *folder);
/* One copy. Takes `bytes`, which are from g_malloc. */
void pp_symbolizer_add_copy(struct pp_symbolizer *symbolizer, const char *name, uint32_t user,
			    void *bytes, size_t size);

/*
 * The binary that a MODULE record describes. What is needed of the record is copied. Modules with
 * the same build id, or else the same fingerprint, or else the same path, give the same pointer.
 * Reads no file.
 */
struct pp_binary *pp_symbolizer_binary(struct pp_symbolizer *symbolizer,
				       const struct pp_module_record *module, uint32_t user);

/*
 * The first path recorded, its base name, the build id in hex or "", and the key or "". These read
 * no file.
 */
const char *pp_binary_key_text(const struct pp_binary *binary);
const char *pp_binary_path(const struct pp_binary *binary);
const char *pp_binary_name(const struct pp_binary *binary);
const char *pp_binary_build_id(const struct pp_binary *binary);

/*
 * The frames at `svma`, which must lie inside the instruction, so subtract one from a return
 * address. The out-of-line function comes first, then what was inlined into it. Returns how many,
 * at least 1.
 *
 * The array is valid until the next lookup. Its strings last, and are interned: within one
 * symbolizer equal text means equal pointers. Costs a few binary searches; cache by address.
 */
size_t pp_binary_lookup(struct pp_binary *binary, uint64_t svma,
			const struct pp_source_frame **frames_ret);

enum { PP_MD5_SIZE = 16 };

/* A place in a source file where a name is declared, or a statement or an operator begins. */
struct pp_source_mark {
	uint32_t line, column; /* the column counts bytes from 1, and is 0 if it is not known */
	const char *name;      /* as DWARF has it, or NULL */
};

/* What a binary says of the text of one of its source files. */
struct pp_source_facts {
	GPtrArray *checksums; /* its MD5, from each unit that has one: clang's do, gcc's do not */
	GHashTable *marks;    /* a set of struct pp_source_mark */
};

/* Gather the facts of the files from which the function at `svma` was made. */
void pp_binary_survey_source(struct pp_binary *binary, uint64_t svma);

/* Those gathered so far for a frame's file, or NULL. */
const struct pp_source_facts *pp_binary_source_facts(struct pp_binary *binary, const char *file);

/*
 * The global or static variable that is the lock at `svma`, or NULL. For a lock inside a larger
 * one it is `server.queues[2].lock`, or without DWARF `server+0x90`.
 */
const char *pp_binary_lock_variable(struct pp_binary *binary, uint64_t svma);

struct pp_code_place {
	struct pp_binary *binary;
	uint64_t svma;
};

/* One of several folded functions. With no such choice, or in doubt, the name is NULL. */
struct pp_meant_function {
	const char *name;
	struct pp_definition definition;
};

enum { PP_MAX_TAIL_CALLERS = 8 };

struct pp_call_path {
	/* The functions that ran after the call and left by a jump, so that no frame remains. */
	struct pp_tail_caller {
		struct pp_code_place place; /* in the one binary or the other */
		bool is_at_jump;	    /* or else at its entry, since it has several jumps */
		struct pp_meant_function meant;
	} tail_callers[PP_MAX_TAIL_CALLERS];
	size_t count;
	struct pp_meant_function callee;
};

/*
 * What the code and DWARF's call sites tell beyond doubt about two frames that follow each other in
 * a stack. `caller` is the last byte of a call instruction. The result is the same for all places
 * in the callee's function: cache by that and the caller's address.
 */
void pp_call_path_find(struct pp_code_place caller, struct pp_code_place callee,
		       struct pp_call_path *path_ret);

struct pp_native_code {
	const char *name; /* as that of a frame, but with a suffix such as `.cold` */
	uint16_t machine; /* ELF's e_machine */
	uint64_t start_svma;
	struct pp_bytes bytes;
	bool is_one_function; /* or else its bounds are not known, and there is other code too */
};

/* The machine code of the function, or part of one, at `svma`. False if no file has it. */
bool pp_binary_code(struct pp_binary *binary, uint64_t svma, struct pp_native_code *code_ret);

/*
 * A struct pp_native_code, with no name, for each function to which the unwind tables give this
 * size; or NULL. The array lasts as long as the binary.
 */
const GArray *pp_binary_functions_of_size(struct pp_binary *binary, uint64_t size);

/* The function whose address the loader puts into the GOT slot at `svma`, or NULL. */
const char *pp_binary_slot_name(struct pp_binary *binary, uint64_t svma);

struct pp_segment {
	const char *path; /* where the file was found */
	uint64_t svma, size, file_offset;
};

/* The PT_LOAD segment that holds `svma`. False if there is none, or no file on disk. */
bool pp_binary_segment(struct pp_binary *binary, uint64_t svma, struct pp_segment *segment_ret);

/*
 * Which symbols were found. Ask after the lookups, since only a lookup notices a missing .dwo file.
 * Asking about a binary that had no lookup makes the symbolizer search for its files.
 */
struct pp_symbols_status pp_binary_status(struct pp_binary *binary);

/*
 * The files that the lookups so far have used, as struct pp_used_file. Copies of them anywhere in
 * a symbol folder, under the same base names, give the same frames on another machine;
 * split DWARF must lie beside the binary. The array is valid until the next call.
 */
const GArray *pp_binary_files(struct pp_binary *binary);

struct pp_keeper {
	/*
	 * Copy an open file, which had `status` before it was checked, to `name` in the store's
	 * folder for `key`. Returns the path of the copy, to be freed, if one was made now; else
	 * NULL.
	 */
	char *(*keep)(void *context, const char *key, const char *name, int fd,
		      const struct stat *status);
	void *context;
};

/* Hand the keeper each file that names may need: the binary, and its debug files of any kind. */
void pp_binary_keep(struct pp_binary *binary, const struct pp_keeper *keeper);

/* The name that a frame gets for this symbol, as a compiler spells it. Release it with g_free. */
char *pp_symbol_frame_name(const char *symbol);

#endif
