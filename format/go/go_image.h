/*
 * The ELF object that holds a Go module, as its file or as it is loaded. Only program headers are
 * used, since sections are not loaded and may have been removed. All addresses are as the file
 * states them. Async-signal-safe; the bytes may be garbage.
 */
#ifndef PP_FORMAT_GO_GO_IMAGE_H
#define PP_FORMAT_GO_GO_IMAGE_H

#include "format/cursor.h"

struct pp_go_image {
	struct pp_bytes bytes;	 /* from the ELF header on */
	struct pp_bytes headers; /* the program headers */
	/* Segments lie at their addresses and not at their file offsets. Gaps are not touched. */
	bool is_loaded;
	uint64_t start_svma; /* of a loaded image: the address of its first byte */
	uint64_t bias;	     /* that the loader may have added to its pointers */
};

struct pp_go_range {
	uint64_t svma, size;
};

/* From `svma` to the end of its readable segment's part from the file. Fails if there is none. */
struct pp_cursor pp_go_image_at(const struct pp_go_image *image, uint64_t svma);

/* The next range of initialized data that stays writable. `*next` starts at 0. */
bool pp_go_image_next_data(const struct pp_go_image *image, size_t *next,
			   struct pp_go_range *range_ret);

/*
 * The pointer at `svma` in an image that no loader has relocated, or 0. Most linkers store it in
 * place, but lld leaves it to the relocation alone.
 */
uint64_t pp_go_image_pointer(const struct pp_go_image *image, uint64_t svma);

#endif
