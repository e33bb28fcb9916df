/* An ELF object with a Go module, made by hand in any of the table's formats. */
#ifndef PP_TESTS_MADE_GO_H
#define PP_TESTS_MADE_GO_H

#include "format/go/pclntab.h"

enum { PP_MADE_GO_BYTES = 0x3000, PP_MADE_GO_FUNCTION_BYTES = 64 };

/* Addresses as the file states them, which are its offsets too. */
enum { PP_MADE_GO_CODE = 0x200, PP_MADE_GO_TABLE = 0x800, PP_MADE_GO_MODULE = 0x2808 };

/* Function n has these lines of "shop.go": 10 n in its first 8 bytes, then one more. */
struct pp_made_go_function {
	const char *name;
	struct pp_bytes code; /* "\xe8N\0\0\0" becomes a call of function N */
	struct {
		int8_t offset;
		uint8_t bytes;
	} sp[6]; /* the runs of sp's offset; it ends with one of no bytes */
	bool writes_sp;
	const char
		*inlined; /* a function that is inlined from its byte 8 on, and called at byte 4 */
};

struct pp_made_go_options {
	enum pp_go_format format;
	uint64_t bias;	    /* added to its pointers, as by the loader */
	bool is_from_lld;   /* pointers are in relocations alone */
	unsigned base_word; /* of `gofunc` in the moduledata; 0 for the format's first */
};

/* Fill PP_MADE_GO_BYTES at `bytes`. The list of functions ends with one that has no name. */
struct pp_go_image pp_made_go_build(uint8_t *bytes, const struct pp_made_go_function *functions,
				    struct pp_made_go_options options);

static inline uint64_t pp_made_go_svma(unsigned function, unsigned offset)
{
	return PP_MADE_GO_CODE + function * PP_MADE_GO_FUNCTION_BYTES + offset;
}

/* A small runtime and program, with the code of Go 1.21 and later, or of older releases. */
enum {
	PP_MADE_GO_GOEXIT,
	PP_MADE_GO_SERVE,
	PP_MADE_GO_LEAF,
	PP_MADE_GO_SYSTEMSTACK,
	PP_MADE_GO_ASMCGOCALL,
	PP_MADE_GO_MORESTACK,
	PP_MADE_GO_NEWSTACK,
	PP_MADE_GO_MCALL,
	PP_MADE_GO_PREEMPT,
	PP_MADE_GO_SIGRETURN,
	PP_MADE_GO_SCHEDULE,
	PP_MADE_GO_OLD_SYSTEMSTACK,
	PP_MADE_GO_OLD_SERVE,
	PP_MADE_GO_SCAVENGER,
	PP_MADE_GO_COUNT,
};

extern const struct pp_made_go_function pp_made_go_program[];

/*
 * Damage that program as the bytes say, ask all there is to ask of its table, and walk a stack.
 * Aborts if an answer breaks its contract. Returns how many functions were found.
 */
unsigned pp_made_go_garbage(const uint8_t *data, size_t size);

#endif
