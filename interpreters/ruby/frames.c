/*
 * Each fiber has an execution context (ec), with an array of control frames that grows down from
 * the end of its VM stack. A frame's flags and method are in its environment (ep). Methods that are
 * written in C have frames too, and JIT code keeps the array.
 */
#include "interpreters/ruby/frames.h"

#include "interpreters/arch/arch.h"
#include "interpreters/base/chain.h"
#include "interpreters/base/own_state.h"
#include "interpreters/ruby/iseq.h"
#include "unwind/lookup/object_cache.h"
#include "unwind/step/return_address.h"
#include "unwind/step/table_step.h"

enum { EC_VM_STACK = 0, EC_VM_STACK_SIZE = 8, EC_CFP = 16, EC_TAG = 24, EC_THREAD = 48 };
enum { FRAME_PC = 0, FRAME_ISEQ = 16, FRAME_EP = 32 };
enum { BELOW_EP_METHOD = 16, BELOW_EP_OUTER = 8, SVAR_METHOD = 8 };

enum { MAX_STACK_WORDS = 1 << 28 };
enum { ENV_IS_LOCAL = 0x2, FRAME_FINISH = 0x20, FRAME_IS_C = 0x80 };
enum { MAGIC_MASK = 0x7fff0001, MAGIC_CFUNC = 0x55550001, MAGIC_DUMMY = 0x79990001 };

struct ruby_reading {
	struct pp_chain chain;
	struct pp_ruby_heap heap;
	struct pp_extent frames; /* innermost first */
};

static const struct pp_ruby_heap *heap_of(const struct pp_chain *chain)
{
	return &((const struct ruby_reading *)chain)->heap;
}

static bool is_evaluator(struct pp_chain *chain, int32_t place)
{
	return pp_chain_is_in(chain, place, heap_of(chain)->ruby->evaluator);
}

/* The method entry of an environment, or of the nearest that encloses it; or 0. */
static uint64_t method_of(const struct pp_chain *chain, uint64_t ep)
{
	enum { MAX_LEVELS = 256, TAG_BITS = 3 };
	const struct pp_ruby_heap *heap = heap_of(chain);

	for (unsigned level = 0; ep && level < MAX_LEVELS; level++) {
		uint64_t method = pp_rb_value_at(heap, ep - BELOW_EP_METHOD);
		bool is_local = pp_chain_word(chain, ep) & ENV_IS_LOCAL;

		/* Once $~ or $_ is set, the slot has those, and they have the method. */
		if (is_local && pp_rb_is_imemo(heap, method, PP_IMEMO_SVAR))
			method = pp_rb_value_at(heap, method + SVAR_METHOD);
		if (pp_rb_is_imemo(heap, method, PP_IMEMO_MENT))
			return method;
		ep = is_local ? 0 : pp_chain_word(chain, ep - BELOW_EP_OUTER) & ~(uint64_t)TAG_BITS;
	}
	return 0;
}

static uint64_t body_of(const struct pp_chain *chain, uint64_t frame)
{
	return pp_rb_iseq_body(heap_of(chain), pp_rb_value_at(heap_of(chain), frame + FRAME_ISEQ));
}

/* The `function` of a link is its control frame, and the `detail` is the method if it is in C. */
static uint64_t frame_of(struct pp_chain *chain, const struct pp_link *link)
{
	uint64_t frame = link->function, body = link->detail ? 0 : body_of(chain, frame);
	uint64_t method = link->detail ?: method_of(chain, pp_chain_word(chain, frame + FRAME_EP));
	uint32_t *id = pp_chain_id(chain, pp_hash_pair(body, method));

	if ((!body && !link->detail) ||
	    (!*id && !(*id = pp_rb_function_id(heap_of(chain), body, method))))
		return 0;
	/* JIT code stores its pc only before it calls a method. */
	if (!body || (pp_chain_is_at_leaf(chain) && pp_chain_runs_jit_code(chain)))
		return pp_interpreted_frame(*id, PP_POSITION_UNKNOWN);
	return pp_interpreted_frame(
		*id, pp_rb_line(heap_of(chain), body, pp_chain_word(chain, frame + FRAME_PC)));
}

static struct pp_link link_of(const struct pp_chain *chain, uint64_t frame)
{
	uint64_t ep = pp_chain_word(chain, frame + FRAME_EP), flags = pp_chain_word(chain, ep);

	if ((flags & MAGIC_MASK) == MAGIC_CFUNC) {
		uint64_t method = method_of(chain, ep);

		return (struct pp_link){ .function = frame,
					 .detail = method,
					 .c_code_avma = pp_rb_c_function(heap_of(chain), method) };
	}
	/* Blocks that are written in C have no names, and dummies run nothing. */
	if ((flags & 1) && ((flags & FRAME_IS_C) || (flags & MAGIC_MASK) == MAGIC_DUMMY))
		return (struct pp_link){ 0 };
	return (struct pp_link){ .function = frame, .is_entry = flags & FRAME_FINISH };
}

static bool follow(struct pp_chain *chain)
{
	const struct ruby_reading *reading = (const struct ruby_reading *)chain;
	uint64_t size = reading->heap.ruby->layout.frame_size;

	for (uint64_t at = 0; at + size <= reading->frames.size; at += size) {
		struct pp_link link = link_of(chain, reading->frames.avma + at);

		/* Before 3.4, a frame may be pushed a few instructions before it is filled in. */
		if (at == 0 && link.function && !link.detail && !body_of(chain, link.function))
			continue;
		if (!pp_chain_visit(chain, link))
			return false;
	}
	return true;
}

/* The bounds of the function at this address, from the unwind tables; or none. */
static struct pp_extent function_at(const struct pp_chain *chain, uint64_t avma)
{
	struct pp_memory *memory = &chain->annotation->memory;
	struct pp_object_cache cache = { 0 };
	struct pp_indexed_object object;
	struct pp_fde fde;

	if (!memory->target->find_object || !pp_object_cache_find(&cache, memory, avma, &object) ||
	    pp_eh_index_find(&object.index, &chain->process->eh_hints, avma, &fde) != PP_FDE_FOUND)
		return (struct pp_extent){ 0 };
	return (struct pp_extent){ fde.start_avma, fde.end_avma - fde.start_avma };
}

/* Other threads read it meanwhile, and to them it is empty until it has a size. */
static void publish(struct pp_extent *fact, struct pp_extent value)
{
	fact->avma = value.avma;
	atomic_thread_fence(memory_order_release);
	fact->size = value.size;
}

/*
 * vm_exec is hidden from 3.3 on. It is the caller of vm_exec_core, which is the function that has
 * the code of each instruction. JIT code is called from vm_exec too.
 */
static __attribute__((noinline)) void find_evaluator(struct ruby_reading *reading)
{
	struct pp_chain *chain = &reading->chain;
	const struct pp_walk *walk = chain->annotation->walk;
	uint64_t body = body_of(chain, reading->frames.avma);
	uint64_t instruction = body ? pp_rb_first_instruction(&reading->heap, body) : 0;

	if (instruction - chain->object.avma >= chain->object.size)
		return;
	struct pp_extent core = function_at(chain, instruction);

	for (int32_t place = 1; place < (int32_t)walk->depth; place++) {
		if (!pp_chain_is_in(chain, place, core))
			continue;
		publish(&reading->heap.ruby->core, core);
		publish(&reading->heap.ruby->evaluator,
			function_at(chain, walk->frames[place - 1]));
		return;
	}
}

/* None if this is no execution context. */
static struct pp_extent frames_of(struct pp_memory *memory, const struct pp_ruby *ruby, uint64_t ec)
{
	uint64_t start = pp_word_at(memory, ec + EC_VM_STACK),
		 top = pp_word_at(memory, ec + EC_CFP);
	uint64_t words = pp_word_at(memory, ec + EC_VM_STACK_SIZE);
	uint64_t size = start + words * sizeof(uint64_t) - top;

	if (words > MAX_STACK_WORDS || size > words * sizeof(uint64_t) ||
	    size % ruby->layout.frame_size != 0)
		return (struct pp_extent){ 0 };
	return (struct pp_extent){ top, size };
}

static bool is_own_context(struct pp_annotation *annotation, const void *ruby, uint64_t ec)
{
	return pp_is_on_own_stack(annotation, pp_word_at(&annotation->memory, ec + EC_TAG)) &&
	       frames_of(&annotation->memory, ruby, ec).size > 0;
}

/* The hint is the rb_thread_t, which knows the context of whichever fiber it runs. */
static uint64_t find_context(struct pp_chain *chain, const struct pp_ruby *ruby)
{
	struct pp_annotation *annotation = chain->annotation;
	uint64_t thread = annotation->thread->hint;
	uint64_t ec = thread ? pp_chain_word(chain, thread + ruby->layout.thread_ec) : 0;

	if (ec && is_own_context(annotation, ruby, ec))
		return ec;
	ec = pp_find_own_state(annotation, chain->object, is_own_context, ruby);
	if (ec)
		annotation->thread->hint = pp_chain_word(chain, ec + EC_THREAD);
	return ec;
}

/* The function that begins a fiber, or a thread of the M:N scheduler, has a return address of 0. */
static bool may_end_at_coroutine(const struct pp_chain *chain)
{
	const struct pp_annotation *annotation = chain->annotation;
	uint64_t sp = pp_walk_sp(annotation->walk, 0);

	return annotation->walk->stop == PP_STOP_NO_RULE &&
	       pp_chain_is_in(chain, 0, chain->object) &&
	       (sp < annotation->thread->stack_start_avma ||
		sp >= annotation->thread->stack_end_avma);
}

void pp_ruby_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation)
{
	static const struct pp_chain_reader reader = { PP_RUNTIME_RUBY, is_evaluator, follow,
						       frame_of };
	struct pp_ruby *ruby = pp_ruby_of(interpreter);
	struct ruby_reading reading = { .chain = { .reader = &reader,
						   .annotation = annotation,
						   .process = interpreter->process,
						   .object = interpreter->object },
					.heap = { ruby, &annotation->memory,
						  &interpreter->process->functions } };
	uint64_t ec = find_context(&reading.chain, ruby);

	if (!ec) {
		pp_chain_miss(&reading.chain);
		return;
	}
	reading.frames = frames_of(&annotation->memory, ruby, ec);
	if (ruby->evaluator.size == 0)
		find_evaluator(&reading);
	reading.chain.may_have_root = may_end_at_coroutine(&reading.chain);
	pp_chain_weave(&reading.chain);
}

/*
 * JIT code is called from vm_exec or vm_exec_core. Before 3.3 it is also called from a helper that
 * is not known, and so then the frame must have its usual size, of three registers.
 */
static bool calls_jit_code(struct pp_interpreter *interpreter, uint64_t return_avma,
			   uint64_t frame_size)
{
	const struct pp_ruby *ruby = pp_ruby_of(interpreter);

	if (return_avma - ruby->evaluator.avma < ruby->evaluator.size ||
	    return_avma - ruby->core.avma < ruby->core.size)
		return true;
	return ruby->layout.version < 33 && frame_size <= PP_RUBY_JIT_SAVED_BYTES &&
	       return_avma - interpreter->object.avma < interpreter->object.size;
}

/* Whether one register has an execution context, and the other points into its VM stack. */
static bool holds_context(struct pp_walker *walker, unsigned ec_reg, unsigned cfp_reg)
{
	struct pp_memory *memory = &walker->space.memory;
	uint64_t ec, cfp;

	if (!pp_regs_get(&walker->regs, ec_reg, &ec) || !pp_regs_get(&walker->regs, cfp_reg, &cfp))
		return false;
	uint64_t start = pp_word_at(memory, ec + EC_VM_STACK);
	uint64_t size = pp_word_at(memory, ec + EC_VM_STACK_SIZE) * sizeof(uint64_t);

	return start && size <= MAX_STACK_WORDS * sizeof(uint64_t) && cfp - start < size &&
	       pp_word_at(memory, ec + EC_CFP) - start < size;
}

/* An extension may generate code too, whose frames hold stale return addresses of the evaluator. */
static bool is_foreign_code(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	if (!walker->new_frames)
		return false;
	pp_carry_registers(walker, frame);
	return pp_regs_has(&walker->regs, PP_RUBY_REG_EC) &&
	       pp_regs_has(&walker->regs, PP_RUBY_REG_CFP) &&
	       !holds_context(walker, PP_RUBY_REG_EC, PP_RUBY_REG_CFP) &&
	       !(frame == walker->new_frames &&
		 holds_context(walker, PP_RUBY_ARG_EC, PP_RUBY_ARG_CFP));
}

/*
 * Without a record, JIT code has only saved registers in its frame, so the first return address
 * above is its own. With one, the frame also has gaps that hold stale ones.
 */
static bool find_return(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			uint64_t *slot_ret, uint64_t *pc_ret)
{
	enum { MAX_FRAME_BYTES = 248 };

	if (!PP_RUBY_JIT_HAS_RECORD)
		return pp_find_return_to_object(walker, frame, MAX_FRAME_BYTES, slot_ret, pc_ret);
	*slot_ret = frame->fp + PP_RECORD_RETURN_OFFSET;
	if (!(frame->flags & PP_FRAME_FP_KNOWN) ||
	    *slot_ret < frame->sp + PP_RUBY_JIT_SAVED_BYTES ||
	    *slot_ret > frame->sp + MAX_FRAME_BYTES || !pp_walker_load(walker, *slot_ret, pc_ret))
		return false;
	*pc_ret = pp_code_address(*pc_ret);
	return true;
}

enum pp_step pp_ruby_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	struct pp_indexed_object object;
	uint64_t slot, word;

	if (pp_space_find_object(&walker->space, frame->avma, &object) ||
	    !find_return(walker, frame, &slot, &word) ||
	    !calls_jit_code(interpreter, word, slot - frame->sp) || is_foreign_code(walker, frame))
		return PP_STEP_DECLINED;
	bool has_record = frame->fp == slot - PP_RECORD_RETURN_OFFSET;

	return pp_step_by_return_slot(walker, slot, has_record, frame, caller_ret);
}
