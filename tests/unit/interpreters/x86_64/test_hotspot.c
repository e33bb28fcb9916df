/* The steps through HotSpot's code, at each instruction that builds or drops a frame. */
#include <glib.h>

#include "tests/unit/support/made_jvm.h"
#include "tests/unit/support/made_process.h"
#include "tests/unit/support/testing.h"

enum { RAX = 0, R13 = 13 };

/* The caller has two calls. Every word of the stack that is not in use returns to the other. */
enum { RETURN = PP_JVM_CALLER + 25, STALE = PP_JVM_CALLER + 30, CALLER_SP = PP_JVM_STACK + 0x200 };

static const struct pp_bytes method = PP_BYTES("\x89\x84\x24\x00\xc0\xfe\xff" /* 0: stack bang */
					       "\x55"			      /* 7: push rbp */
					       "\x48\x83\xec\x20"	      /* 8: sub rsp, 32 */
					       "\x50"			      /* 12: push rax */
					       "\x50"			      /* 13: push rax */
					       "\x58"			      /* 14: pop rax */
					       "\x58"			      /* 15: pop rax */
					       "\x48\x83\xc4\x20"	      /* 16: add rsp, 32 */
					       "\x5d"			      /* 20: pop rbp */
					       "\x49\x3b\x67\x28" /* 21: cmp rsp, poll */
					       "\x77\x01"	  /* 25: ja */
					       "\xc3");		  /* 27: ret */

static const struct pp_bytes adapter = PP_BYTES("\x58"		   /* 0: pop rax */
						"\x4c\x8b\xec"	   /* 1: mov r13, rsp */
						"\x48\x83\xec\x20" /* 4: sub rsp, 32 */
						"\x48\x89\x04\x24" /* 8: mov [rsp], rax */
						"\xff\xe1");	   /* 12: jmp rcx */

static const struct pp_bytes interpreter = PP_BYTES("\x58"	       /* 0: pop rax */
						    "\x6a\x00"	       /* 1: push a local */
						    "\x50"	       /* 3: push rax */
						    "\x55"	       /* 4: push rbp */
						    "\x48\x8b\xec"     /* 5: mov rbp, rsp */
						    "\x41\x55"	       /* 8: push r13 */
						    "\x48\x8b\x5d\xf8" /* 10: mov rbx, sender sp */
						    "\xc9"	       /* 14: leave */
						    "\x41\x5d"	       /* 15: pop r13 */
						    "\x48\x8b\xe3"     /* 17: mov rsp, rbx */
						    "\x41\xff\xe5");   /* 20: jmp r13 */

/* Places on the stack are in bytes below the caller's sp. */
static const struct {
	uint64_t pc;
	unsigned sp;
	unsigned return_slot; /* 0 if the return address is in a register */
	unsigned fp;	      /* 0 unless it points at the frame's record */
	uint64_t rax, r13;
} places[] = {
	{ PP_JVM_METHOD, .sp = 8, .return_slot = 8 },
	{ PP_JVM_METHOD + 7, .sp = 8, .return_slot = 8 },
	{ PP_JVM_METHOD + 8, .sp = 16, .return_slot = 8 },
	{ PP_JVM_METHOD + 12, .sp = 48, .return_slot = 8 },
	{ PP_JVM_METHOD + 13, .sp = 56, .return_slot = 8 },
	{ PP_JVM_METHOD + 14, .sp = 64, .return_slot = 8 },
	{ PP_JVM_METHOD + 16, .sp = 48, .return_slot = 8 },
	{ PP_JVM_METHOD + 20, .sp = 16, .return_slot = 8 },
	{ PP_JVM_METHOD + 21, .sp = 8, .return_slot = 8 },
	{ PP_JVM_METHOD + 27, .sp = 8, .return_slot = 8 },
	{ PP_JVM_ADAPTER, .sp = 8, .return_slot = 8 },
	{ PP_JVM_ADAPTER + 1, .sp = 0, .rax = RETURN },
	{ PP_JVM_ADAPTER + 8, .sp = 32, .rax = RETURN, .r13 = CALLER_SP },
	{ PP_JVM_ADAPTER + 12, .sp = 32, .return_slot = 32, .r13 = CALLER_SP },
	{ PP_JVM_INTERPRETER, .sp = 32, .return_slot = 32, .r13 = CALLER_SP },
	{ PP_JVM_INTERPRETER + 1, .sp = 24, .rax = RETURN, .r13 = CALLER_SP },
	{ PP_JVM_INTERPRETER + 5, .sp = 48, .return_slot = 40, .r13 = CALLER_SP },
	{ PP_JVM_INTERPRETER + 8, .sp = 48, .return_slot = 40, .fp = 48, .r13 = CALLER_SP },
	{ PP_JVM_INTERPRETER + 10, .sp = 56, .return_slot = 40, .fp = 48 },
	{ PP_JVM_INTERPRETER + 14, .sp = 56, .return_slot = 40, .fp = 48 },
	{ PP_JVM_INTERPRETER + 15, .sp = 40, .return_slot = 40 },
	{ PP_JVM_INTERPRETER + 17, .sp = 32, .r13 = RETURN },
	{ PP_JVM_INTERPRETER + 20, .sp = 0, .r13 = RETURN },
};

static void put_word(uint64_t avma, uint64_t word)
{
	pp_made_jvm_put(avma, &word, sizeof(word));
}

static struct pp_regs stop_at(uint64_t pc, uint64_t sp)
{
	struct pp_regs regs = { .known = (1 << PP_REG_COUNT) - 1 };

	pp_made_jvm_reset();
	pp_made_jvm_put(PP_JVM_METHOD, method.data, method.size);
	pp_made_jvm_put(PP_JVM_ADAPTER, adapter.data, adapter.size);
	pp_made_jvm_put(PP_JVM_INTERPRETER, interpreter.data, interpreter.size);
	pp_made_jvm_put(RETURN - 5, "\xe8\0\0\0\0\xe8\0\0\0\0", 10);
	for (uint64_t avma = PP_JVM_STACK; avma < CALLER_SP + 24; avma += 8)
		put_word(avma, STALE);
	put_word(CALLER_SP + 24, PP_JVM_METHOD + 17);
	regs.value[PP_REG_PC] = pc;
	regs.value[PP_REG_SP] = sp;
	return regs;
}

START_TEST(the_caller_is_found_among_stale_return_addresses)
{
	enum { RBX = 3 };
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs = stop_at(places[_i].pc, CALLER_SP - places[_i].sp);

	regs.value[RAX] = places[_i].rax;
	regs.value[RBX] = CALLER_SP;
	regs.value[R13] = places[_i].r13;
	regs.value[PP_REG_FP] = places[_i].fp ? CALLER_SP - places[_i].fp : PP_JVM_STACK + 0x180;
	if (places[_i].return_slot)
		put_word(CALLER_SP - places[_i].return_slot, RETURN);
	if (places[_i].fp && places[_i].sp > places[_i].fp)
		put_word(regs.value[PP_REG_FP] - 8, CALLER_SP);
	pp_made_jvm_unwind(&regs, walk);
	ck_assert_uint_eq(walk->depth, 3);
	ck_assert_mem_eq(walk->frames,
			 ((uint64_t[]){ PP_JVM_METHOD + 16, RETURN - 1, places[_i].pc }),
			 3 * sizeof(uint64_t));
}
END_TEST

/* fp is left from an interpreted frame further out, whose call went through the same adapter. */
START_TEST(a_record_further_out_does_not_hide_the_caller)
{
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs = stop_at(PP_JVM_ADAPTER, CALLER_SP - 8);

	pp_made_jvm_put(STALE - 4, &(int32_t){ PP_JVM_ADAPTER - STALE }, 4);
	put_word(CALLER_SP - 8, RETURN);
	regs.value[PP_REG_FP] = CALLER_SP + 64;
	put_word(regs.value[PP_REG_FP] + 8, STALE);
	pp_made_jvm_unwind(&regs, walk);
	ck_assert_uint_ge(walk->depth, 2);
	ck_assert_uint_eq(walk->frames[walk->depth - 2], RETURN - 1);
}
END_TEST

START_TEST(a_stub_that_cannot_be_followed_cuts_the_stack)
{
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs = stop_at(PP_JVM_STUB, CALLER_SP - 8);

	pp_made_jvm_put(PP_JVM_STUB, "\x48\x03\xe3\xc3", 4); /* add rsp, rbx; ret */
	pp_made_jvm_unwind(&regs, walk);
	ck_assert_uint_eq(walk->depth, 1);
	ck_assert_int_eq(walk->stop, PP_STOP_NO_RULE);
}
END_TEST

START_TEST(any_memory_is_walked_and_read_to_an_end)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	unsigned found = 0;

	for (int round = 0; round < 300; round++) {
		uint8_t input[540];

		for (size_t i = 0; i < sizeof(input); i++)
			input[i] = g_rand_int(random);
		/* So that sp and fp are on the stack, and the pc is in code. */
		input[1 + PP_REG_SP] = 0xc0;
		input[1 + PP_REG_FP] |= 0xc0;
		input[1 + PP_REG_PC] = 0x40 | input[1 + PP_REG_PC] % 64;
		found += pp_made_jvm_read_garbage((struct pp_bytes){ input, sizeof(input) });
	}
	ck_assert_uint_gt(found, 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, the_caller_is_found_among_stale_return_addresses, 0,
			    G_N_ELEMENTS(places));
	tcase_add_test(tests, a_record_further_out_does_not_hide_the_caller);
	tcase_add_test(tests, a_stub_that_cannot_be_followed_cuts_the_stack);
	tcase_add_loop_test(tests, any_memory_is_walked_and_read_to_an_end, 0, 8);
}
