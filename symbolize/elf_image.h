/* Making an ELF image in memory that has sections and nothing else, for libdw to read. */
#ifndef PP_SYMBOLIZE_ELF_IMAGE_H
#define PP_SYMBOLIZE_ELF_IMAGE_H

#include "symbolize/elf_file.h"

struct pp_image_section {
	const char *name;
	struct pp_bytes contents; /* with no data, the size is room that the caller fills */
	uint8_t *bytes;		  /* set to where the section lies in the image */
};

/*
 * An image for the machine of `model`, or NULL if memory runs out. Release it with g_free, or hand
 * it to pp_elf_adopt.
 */
void *pp_elf_image_create(const struct pp_elf_file *model, struct pp_image_section *sections,
			  size_t count, size_t *size_ret);

#endif
