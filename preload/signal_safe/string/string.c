/*
 * The library's own copies of the functions that compilers call. They are not exported. libc's
 * could be interposed by a sanitizer, whose versions need a thread that it knows.
 */
#include <string.h>

#include "format/common.h"

/* Keeps the compiler from turning a loop into a call to the function that holds it. */
#define OPAQUE(value) __asm__("" : "+r"(value))

typedef uint64_t word_t __attribute__((aligned(1), may_alias));

__asm__(".hidden memcpy, memmove, memset, memcmp, bcmp, memchr, strlen, strcmp");

static void *copy_upward(unsigned char *to, const unsigned char *from, size_t size)
{
	size_t i = 0;

	for (; i + 8 <= size; i += 8) {
		OPAQUE(i);
		*(word_t *)(to + i) = *(const word_t *)(from + i);
	}
	for (; i < size; i++) {
		OPAQUE(i);
		to[i] = from[i];
	}
	return to;
}

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	return copy_upward(to, from, size);
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size)
		return copy_upward(to, from, size);
	while (size-- > 0) {
		OPAQUE(size);
		((unsigned char *)to)[size] = ((const unsigned char *)from)[size];
	}
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	unsigned char *bytes = to;
	size_t i = 0;

	for (; i + 8 <= size; i += 8) {
		OPAQUE(i);
		*(word_t *)(bytes + i) = (unsigned char)byte * UINT64_C(0x0101010101010101);
	}
	for (; i < size; i++) {
		OPAQUE(i);
		bytes[i] = byte;
	}
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const unsigned char *a = left, *b = right;

	for (size_t i = 0; i < size; i++) {
		OPAQUE(i);
		if (a[i] != b[i])
			return a[i] - b[i];
	}
	return 0;
}

__asm__(".globl bcmp\n.set bcmp, memcmp");

void *memchr(const void *bytes, int byte, size_t size)
{
	for (const unsigned char *at = bytes; size > 0; size--, at++) {
		OPAQUE(at);
		if (*at == (unsigned char)byte)
			return (void *)at;
	}
	return NULL;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	for (; text[length]; length++)
		OPAQUE(length);
	return length;
}

int strcmp(const char *left, const char *right)
{
	for (; *left && *left == *right; left++, right++)
		OPAQUE(left);
	return (unsigned char)*left - (unsigned char)*right;
}
