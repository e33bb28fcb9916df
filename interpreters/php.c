/*
 * executor_globals has the innermost zend_execute_data, and each of those has its caller. Functions
 * that are written in C, which PHP calls internal, have frames too. JIT code keeps the chain.
 */
#include "interpreters/php.h"

#include "interpreters/base/chain.h"
#include "interpreters/base/description.h"
#include "interpreters/base/own_state.h"
#include "unwind/step/step.h"
#include "unwind/step/table_step.h"

const struct pp_php_layout pp_php_layouts[] = {
	{ 20200930, 488, 68, 144, 56, 192 }, /* 8.0 */
	{ 20210902, 488, 68, 144, 56, 184 }, /* 8.1 */
	{ 20220829, 488, 80, 152, 72, 184 }, /* 8.2 */
	{ 20230831, 488, 76, 144, 72, 184 }, /* 8.3 */
	{ 20240924, 488, 96, 168, 88, 184 }, /* 8.4 */
	{ 20250925, 512, 96, 168, 88, 184 }, /* 8.5 */
};

enum { GLOBALS_BAILOUT = 416 };
enum { VM_STACK_TOP = 32, VM_STACK_END = 24, CURRENT_EXECUTE_DATA = 0 }; /* below the last */
enum { FRAME_OPLINE = 0, FRAME_FUNC = 24, FRAME_THIS = 32, FRAME_INFO = 40, FRAME_PREVIOUS = 48 };
enum { FUNCTION_NAME = 8, FUNCTION_SCOPE = 16, CLASS_NAME = 8, OP_LINENO = 24, OP_SIZE = 32 };
enum { STRING_LEN = 16, STRING_VAL = 24, GENERATOR_FRAME = 56, GENERATOR_PARENT = 152 };
enum { MODULE_SIZE = 168, MODULE_NAME = 32, MODULE_VERSION = 88 };

enum { INTERNAL_FUNCTION = 1, USER_FUNCTION = 2, EVAL_CODE = 4, IS_STRING = 6 };
enum { CALL_TOP = 1 << 17, CALL_GENERATOR = 1 << 24, ACC_CALL_VIA_TRAMPOLINE = 1 << 18 };

struct php_reading {
	struct pp_chain chain;
	const struct pp_php *php;
};

static const struct pp_php *php_of(const struct pp_chain *chain)
{
	return ((const struct php_reading *)chain)->php;
}

/* JIT code is entered by a jump from the evaluator, and so takes over its native frame. */
static bool is_evaluator(struct pp_chain *chain, int32_t place)
{
	return pp_chain_is_in(chain, place, php_of(chain)->evaluator) ||
	       (place + 1 < (int32_t)chain->annotation->walk->depth &&
		pp_chain_is_in(chain, place, chain->object) &&
		pp_chain_is_jit_code(chain, place + 1));
}

/* The text of a zend_string, if that is one. */
static struct pp_extent text_of(const struct pp_chain *chain, uint64_t string)
{
	if ((pp_chain_word(chain, string) >> 32 & 0xf) != IS_STRING)
		return (struct pp_extent){ 0 };
	return (struct pp_extent){ string + STRING_VAL, pp_chain_word(chain, string + STRING_LEN) };
}

static bool is_internal(const struct pp_chain *chain, uint64_t function)
{
	return (uint8_t)pp_chain_word(chain, function) == INTERNAL_FUNCTION;
}

/* Its name is "Space\{closure}", and from 8.4 on "{closure:PLACE}", with all that encloses it. */
static bool is_closure(const struct pp_chain *chain, uint64_t name)
{
	struct pp_extent text = text_of(chain, name);
	char last = 0;

	pp_memory_copy(&chain->annotation->memory, text.avma + text.size - 1, &last, sizeof(last));
	return text.avma && last == '}';
}

static uint32_t function_id(const struct pp_chain *chain, uint64_t function)
{
	uint64_t file = function + php_of(chain)->layout.filename;
	uint64_t name = pp_chain_word(chain, function + FUNCTION_NAME);
	uint64_t scope = pp_chain_word(chain, function + FUNCTION_SCOPE);
	struct pp_description description;

	pp_describe_name(&description, &chain->annotation->memory);
	if (name && scope) {
		/* The name of an anonymous class goes on after a NUL. */
		pp_describe_c_string(&description,
				     text_of(chain, pp_chain_word(chain, scope + CLASS_NAME)).avma);
		pp_describe_literal(&description, "::");
	}
	if (!name)
		pp_describe_literal(&description, "{main}");
	else if (is_closure(chain, name))
		pp_describe_literal(&description, "{closure}");
	else
		pp_describe_text(&description, text_of(chain, name));
	if (is_internal(chain, function))
		return pp_description_id(&description, &chain->process->functions, PP_RUNTIME_PHP,
					 0);
	pp_describe_file(&description);
	pp_describe_text(&description, text_of(chain, pp_chain_word(chain, file)));
	return pp_description_id(&description, &chain->process->functions, PP_RUNTIME_PHP,
				 pp_chain_word(chain, file + sizeof(uint64_t)));
}

/*
 * The evaluator keeps the frame and its opline in two callee-saved registers, one after the other,
 * and stores the opline only before it calls something. JIT code keeps up neither.
 */
static uint64_t innermost_opline(struct pp_chain *chain, uint64_t frame, struct pp_extent opcodes)
{
	const struct pp_regs *regs = chain->annotation->regs;
	uint64_t value;

	if (pp_chain_runs_jit_code(chain))
		return 0;
	for (unsigned reg = 0; reg < PP_REG_COUNT; reg++) {
		if ((PP_REGS_PRESERVED >> reg & 3) == 3 && pp_regs_get(regs, reg, &value) &&
		    value == frame && pp_regs_get(regs, reg + 1, &value) &&
		    value - opcodes.avma < opcodes.size)
			return value;
	}
	return pp_chain_word(chain, frame + FRAME_OPLINE);
}

static uint64_t line_of(struct pp_chain *chain, uint64_t function, uint64_t frame)
{
	uint64_t last = function + php_of(chain)->layout.last;
	struct pp_extent opcodes = { pp_chain_word(chain, (last | 7) + 1),
				     (uint64_t)(uint32_t)pp_chain_word(chain, last) * OP_SIZE };
	uint64_t opline = pp_chain_is_at_leaf(chain) ? innermost_opline(chain, frame, opcodes)
						     : pp_chain_word(chain, frame + FRAME_OPLINE);

	if (opline - opcodes.avma >= opcodes.size || (opline - opcodes.avma) % OP_SIZE != 0)
		return PP_POSITION_UNKNOWN;
	return (uint32_t)pp_chain_word(chain, opline + OP_LINENO);
}

static uint64_t frame_of(struct pp_chain *chain, const struct pp_link *link)
{
	uint8_t type = pp_chain_word(chain, link->function);
	uint32_t *id = pp_chain_id(chain, link->function);

	if ((type != INTERNAL_FUNCTION && type != USER_FUNCTION && type != EVAL_CODE) ||
	    (!*id && !(*id = function_id(chain, link->function))))
		return 0;
	return pp_interpreted_frame(*id, type == INTERNAL_FUNCTION
						 ? PP_POSITION_UNKNOWN
						 : line_of(chain, link->function, link->detail));
}

static bool is_placeholder(const struct pp_chain *chain, uint64_t frame)
{
	return pp_chain_word(chain, frame + FRAME_THIS) + php_of(chain)->layout.execute_fake ==
	       frame;
}

static bool is_of_generator(const struct pp_chain *chain, uint64_t frame)
{
	return (pp_chain_word(chain, frame + FRAME_INFO) & CALL_GENERATOR) ||
	       is_placeholder(chain, frame);
}

/*
 * The generators that wait in `yield from` are not in the chain. In their place it has a frame that
 * lies inside the outermost of them, and each has the next as its parent. The last one runs.
 */
static bool visit_delegators(struct pp_chain *chain, uint64_t placeholder)
{
	uint64_t generator = pp_chain_word(chain, placeholder + FRAME_THIS);
	size_t count = 0;

	if (!is_placeholder(chain, placeholder))
		return pp_chain_visit(chain, (struct pp_link){ 0 });
	for (uint64_t parent; (parent = pp_chain_word(chain, generator + GENERATOR_PARENT));
	     generator = parent) {
		uint64_t frame = pp_chain_word(chain, generator + GENERATOR_FRAME);
		struct pp_link link = { .function = pp_chain_word(chain, frame + FRAME_FUNC),
					.detail = frame };

		if (!pp_chain_visit(chain, link)) {
			pp_chain_reverse_latest(chain, count);
			return false;
		}
		count += link.function != 0;
	}
	pp_chain_reverse_latest(chain, count);
	return pp_chain_visit(chain, (struct pp_link){ 0 });
}

static bool visit(struct pp_chain *chain, uint64_t frame, uint64_t function)
{
	struct pp_link link = { .function = function, .detail = frame };

	if (is_internal(chain, function)) {
		link.c_code_avma = pp_chain_word(chain, function + php_of(chain)->layout.handler);
		/* A fiber's outermost frame has neither code nor name. */
		if (!pp_chain_word(chain, function + FUNCTION_NAME)) {
			if (!link.c_code_avma)
				pp_chain_leave_stack(chain);
			link = (struct pp_link){ 0 };
		}
	} else {
		link.is_entry = pp_chain_word(chain, frame + FRAME_INFO) & CALL_TOP;
	}
	/* A trampoline leads to __call or __invoke, and is freed while its frame is in use. */
	if (pp_chain_word(chain, function) >> 32 & ACC_CALL_VIA_TRAMPOLINE)
		link.function = 0;
	return pp_chain_visit(chain, link);
}

static uint64_t global(const struct pp_chain *chain, unsigned below_current_execute_data)
{
	return pp_chain_word(chain, php_of(chain)->globals_avma +
					    php_of(chain)->layout.current_execute_data -
					    below_current_execute_data);
}

/*
 * A generator becomes the innermost frame a few instructions before it is linked to its resumer.
 * Until then it has no caller, or that of its last turn, which may lie in the free part of the
 * stack.
 */
static bool follow(struct pp_chain *chain)
{
	uint64_t free_start = global(chain, VM_STACK_TOP), free_end = global(chain, VM_STACK_END);
	uint64_t frame = global(chain, CURRENT_EXECUTE_DATA), function;

	while (frame && pp_memory_word(&chain->annotation->memory, frame + FRAME_FUNC, &function) &&
	       (function ? visit(chain, frame, function) : visit_delegators(chain, frame))) {
		uint64_t caller = pp_chain_word(chain, frame + FRAME_PREVIOUS);

		if (!caller)
			return !is_of_generator(chain, frame);
		frame = caller >= free_start && caller < free_end ? 0 : caller;
	}
	return false;
}

void pp_php_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation)
{
	static const struct pp_chain_reader reader = { PP_RUNTIME_PHP, is_evaluator, follow,
						       frame_of };
	struct php_reading reading = { .chain = { .reader = &reader,
						  .annotation = annotation,
						  .process = interpreter->process,
						  .object = interpreter->object },
				       .php = pp_php_of(interpreter) };
	struct pp_chain *chain = &reading.chain;
	uint64_t bailout = pp_chain_word(chain, reading.php->globals_avma + GLOBALS_BAILOUT);

	/* There is one chain, though an extension or a server may have more threads. */
	if (global(chain, CURRENT_EXECUTE_DATA) &&
	    (pp_is_on_own_stack(annotation, bailout) || pp_chain_has_call(chain)))
		pp_chain_weave(chain);
}

static bool calls_evaluator(const struct pp_php *php, uint64_t avma)
{
	for (size_t i = 0; i < PP_COUNT_OF(php->callers); i++) {
		if (avma - php->callers[i].avma < php->callers[i].size)
			return true;
	}
	return false;
}

/*
 * PHP's JIT code has a frame of user code in a callee-saved register: the innermost one, or in a
 * call or a return its neighbour.
 */
static bool holds_running_frame(const struct pp_php *php, struct pp_memory *memory,
				const struct pp_regs *regs)
{
	uint64_t current = pp_word_at(memory, php->globals_avma + php->layout.current_execute_data);
	uint64_t caller = pp_word_at(memory, current + FRAME_PREVIOUS), frame;

	for (unsigned reg = PP_REG_COUNT; current && reg-- > 0;) {
		if (!(PP_REGS_PRESERVED >> reg & 1) || !pp_regs_get(regs, reg, &frame) ||
		    (frame != current && frame != caller &&
		     pp_word_at(memory, frame + FRAME_PREVIOUS) != current))
			continue;
		uint8_t type = pp_word_at(memory, pp_word_at(memory, frame + FRAME_FUNC));

		if (type == USER_FUNCTION || type == EVAL_CODE)
			return true;
	}
	return false;
}

/*
 * PCRE generates code too, and its frames hold stale return addresses of the evaluator. It never
 * calls back into PHP, so code that has done so is PHP's.
 */
static bool is_foreign_code(const struct pp_php *php, struct pp_walker *walker,
			    const struct pp_unwind_frame *frame)
{
	if (!walker->new_frames)
		return false;
	for (const struct pp_unwind_frame *inner = frame; inner > walker->new_frames;) {
		if (calls_evaluator(php, (--inner)->avma))
			return false;
	}
	pp_carry_registers(walker, frame);
	return (walker->regs.known & PP_REGS_PRESERVED) == PP_REGS_PRESERVED &&
	       !holds_running_frame(php, &walker->space.memory, &walker->regs);
}

/*
 * JIT code runs in the evaluator's native frame, so the evaluator's rule leads out of it. It may
 * have made that frame larger, which is known by where a caller of the evaluator is found.
 */
enum pp_step pp_php_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			 struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	enum { MAX_EXTRA_BYTES = 512 };
	const struct pp_php *php = pp_php_of(interpreter);
	uint64_t body_avma = php->evaluator.avma + php->evaluator.size / 2;
	struct pp_indexed_object object;
	enum pp_stop stop;

	if (pp_space_find_object(&walker->space, frame->avma, &object) ||
	    !pp_space_find_object(&walker->space, body_avma, &object) ||
	    is_foreign_code(php, walker, frame))
		return PP_STEP_DECLINED;
	struct pp_rule rule = pp_step_plain_rule_at(walker, body_avma);

	if (rule.kind != PP_RULE_SP && rule.kind != PP_RULE_FP)
		return PP_STEP_DECLINED;
	for (unsigned extra = 0; extra <= MAX_EXTRA_BYTES; extra += PP_STACK_ALIGNMENT) {
		struct pp_unwind_frame tried = *frame;

		tried.sp += extra;
		if (pp_rule_apply(rule, rule.kind == PP_RULE_FP, &walker->space.memory, &tried,
				  caller_ret, &stop) == PP_STEP_MADE &&
		    calls_evaluator(php, caller_ret->avma)) {
			frame->fp_slot = tried.fp_slot;
			frame->flags = tried.flags | PP_FRAME_NOT_REUSABLE;
			return PP_STEP_MADE;
		}
	}
	return PP_STEP_DECLINED;
}

/*
 * Before 8.3 nothing that is exported tells the version until PHP has started. But its data has the
 * zend_module_entry of the extension "standard", which begins with its size and the API's number.
 */
static uint64_t find_standard_module(const struct pp_elf *elf)
{
	enum { MAX_BYTES = 1 << 20 };
	struct pp_extent data = pp_elf_data(elf, MAX_BYTES);

	for (uint64_t avma = data.avma + data.size; avma > data.avma;) {
		avma -= sizeof(uint64_t);
		if ((uint32_t)pp_word_at(elf->memory, avma) == MODULE_SIZE &&
		    pp_memory_has_text(elf->memory, pp_word_at(elf->memory, avma + MODULE_NAME),
				       "standard"))
			return avma;
	}
	return 0;
}

enum pp_identity pp_php_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter)
{
	struct pp_php *php = pp_php_of(interpreter);
	uint64_t module = find_standard_module(elf);

	if (!module)
		return PP_IS_UNKNOWN_VERSION;
	pp_copy_version(elf, pp_word_at(elf->memory, module + MODULE_VERSION), interpreter);
	/* A thread-safe build has its globals in thread-local storage. */
	php->globals_avma = pp_elf_export(elf, "executor_globals");
	php->evaluator = pp_elf_export_extent(elf, "execute_ex");
	php->callers[0] = pp_elf_export_extent(elf, "zend_execute");
	php->callers[1] = pp_elf_export_extent(elf, "zend_call_function");
	php->callers[2] = pp_elf_export_extent(elf, "zend_generator_resume");
	for (size_t i = 0; i < PP_PHP_LAYOUTS && php->globals_avma; i++) {
		php->layout = pp_php_layouts[i];
		if (php->layout.api == pp_word_at(elf->memory, module) >> 32)
			return PP_IS_READABLE;
	}
	return PP_IS_UNKNOWN_VERSION;
}
