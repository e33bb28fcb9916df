/* HotSpot's conventions on x86-64. Only arch.h includes this. */
#ifndef PP_INTERPRETERS_HOTSPOT_X86_64_H
#define PP_INTERPRETERS_HOTSPOT_X86_64_H

#include "interpreters/hotspot/layout.h"

/* In bytes from fp, from JDK 9 on. */
enum { PP_HOTSPOT_LOCALS_SLOT = -56 };

enum {
	PP_HOTSPOT_REG_METHOD = 3, /* rbx, on the way into the interpreter */
	PP_HOTSPOT_REG_BCP = 13,   /* inside it */
};

/* On the way into the interpreter. */
static inline unsigned pp_hotspot_sender_sp_register(const struct pp_hotspot *jvm)
{
	(void)jvm;
	return 13;
}

/*
 * Whether an address in the interpreter is one that a Java method returns to. It follows no call,
 * since the interpreter pushes it and jumps. The code there begins by using the word at fp - 16.
 */
static inline bool pp_hotspot_is_return_entry(const struct pp_hotspot_reading *reading, uint64_t pc)
{
	return (pp_hotspot_word(reading, pc) & 0xffc700ff) == 0xf0450048;
}

#endif
