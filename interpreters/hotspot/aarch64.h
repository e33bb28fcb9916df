/* HotSpot's conventions on arm64. Only arch.h includes this. */
#ifndef PP_INTERPRETERS_HOTSPOT_AARCH64_H
#define PP_INTERPRETERS_HOTSPOT_AARCH64_H

#include "interpreters/hotspot/layout.h"

/* In bytes from fp, from JDK 9 on. */
enum { PP_HOTSPOT_LOCALS_SLOT = -64 };

/* In the interpreter. */
enum { PP_HOTSPOT_REG_METHOD = 12, PP_HOTSPOT_REG_BCP = 22 };

/* On the way into the interpreter. */
static inline unsigned pp_hotspot_sender_sp_register(const struct pp_hotspot *jvm)
{
	return jvm->jdk < 20 ? 13 : 19;
}

/*
 * Whether an address in the interpreter is one that a Java method returns to. It follows no call,
 * since the interpreter puts it in lr and jumps. The code there begins with `ldur xN, [x29, #-16]`.
 */
static inline bool pp_hotspot_is_return_entry(const struct pp_hotspot_reading *reading, uint64_t pc)
{
	return (pp_hotspot_number(reading, pc, 4) & 0xffffffe0) == 0xf85f03a0;
}

#endif
