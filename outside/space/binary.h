/*
 * The ELF files that sampled processes run, each opened once and laid out here as the loader lays
 * it out there. So a walk reads tables and code in place, also after the process has gone.
 */
#ifndef PP_OUTSIDE_SPACE_BINARY_H
#define PP_OUTSIDE_SPACE_BINARY_H

#include <elf.h>
#include <glib.h>

#include "format/files/maps.h"
#include "format/stream/records.h"
#include "unwind/memory/target.h"

struct pp_loaded_binary {
	struct pp_view image;	/* at the addresses that the file states; it is not relocated */
	struct pp_view file;	/* from offset 0 */
	uint64_t data_end_svma; /* where the bytes from the file end, and zeroed memory begins */
	uint64_t eh_frame_hdr_svma;
	Elf64_Phdr *segments;
	unsigned segment_count;
	/* What a MODULE record says of it, but for the addresses. */
	struct pp_module_record module;
	/* Bytes of the image that tell it from another binary at the same address. */
	struct pp_view mark;

	/* Private. */
	int fd;
	char *key, *copy_path;
	unsigned users;
	uint64_t released_ns;
	struct timespec written;
};

/* A mapping of a process, which may be gone. */
struct pp_binary_place {
	int process_fd;
	pid_t tid; /* of a thread that lives, if any does */
	const struct pp_mapped *mapped;
	uint64_t header_avma; /* where the process has the file's start, if that is known */
};

/* A binary that a reader would not find at its path is copied into `run`. */
struct pp_loaded_binaries *pp_loaded_binaries_new(const char *run);

/* Waits for the copies. Every binary has been released. */
void pp_loaded_binaries_free(struct pp_loaded_binaries *binaries);

/* Close those that have long had no user, so that their file systems can be unmounted. */
void pp_loaded_binaries_trim(struct pp_loaded_binaries *binaries, uint64_t now_ns);

/* Tell --keep that the copies of those in use are still needed. */
void pp_loaded_binaries_renew_copies(const struct pp_loaded_binaries *binaries);

/* NULL if it is no 64-bit ELF file, or neither the file nor the memory can be read. */
struct pp_loaded_binary *pp_loaded_binary_open(struct pp_loaded_binaries *binaries,
					       const struct pp_binary_place *place);
void pp_loaded_binary_release(struct pp_loaded_binary *binary);

/* The load bias with which this executable mapping is one of its segments. */
bool pp_loaded_binary_bias(const struct pp_loaded_binary *binary, const struct pp_mapped *mapped,
			   uint64_t *bias_ret);

#endif
