/* Debug information for the first method of made_jvm.h, as JDK 25 lays it out. */
#ifndef PP_TESTS_MADE_NMETHOD_H
#define PP_TESTS_MADE_NMETHOD_H

#include "outside/hotspot/nmethod.h"

/*
 * Makes the JVM anew. The method is a/B.outer, of B.java. Its PcDescs are at these offsets:
 *
 *	16	outer:10
 *	32	outer:10, inner:20
 *	48	outer:10, inner:21
 *	64	outer:11, inner:20
 */
struct pp_nmethod_layout pp_made_nmethod_reset(uint32_t compile_id);

/*
 * Each pair of bytes changes a byte of what describes the method, which is then described. Aborts
 * if that breaks its contract. Returns the size of the result's tables.
 */
size_t pp_made_nmethod_read_garbage(struct pp_bytes input);

#endif
