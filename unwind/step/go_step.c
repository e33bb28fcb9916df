/*
 * A thread of Go's (an `m`) runs goroutines (each a `g`) on their own stacks, which move as they
 * grow and shrink. The scheduler, most of the collector, the vDSO and C code run on the thread's
 * stack, which belongs to a `g` called g0. So the caller of a function that has changed stacks is
 * sought in several ways, and one counts only if it yields a return address that follows a call of
 * that very function.
 */
#include "unwind/step/go_step.h"

#include "unwind/step/return_address.h"

enum role {
	ORDINARY,
	ROOT,
	/* A root once it has left the goroutine, which may then go on in another thread. */
	SCHEDULER,
	CLONE,	      /* a root in the new thread */
	SYSTEM_STACK, /* it calls a function on g0 */
	MORE_STACK,   /* on g0, it moves the goroutine's stack or enters the scheduler */
	CALL_TO_C,
	INJECTED, /* a signal handler has made it seem to be called from any instruction */
	SIGNAL_RETURN,
	VFORK,
};

static const struct {
	char name[24];
	uint8_t role;
} runtime_roles[] = {
	{ "goexit", ROOT },
	{ "mstart", ROOT },
	{ "rt0_go", ROOT },
	{ "mcall", SCHEDULER },
	{ "gogo", SCHEDULER },
	{ "switchToCrashStack0", SCHEDULER },
	{ "clone", CLONE },
	{ "systemstack", SYSTEM_STACK },
	{ "morestack", MORE_STACK },
	{ "morestack_noctxt", MORE_STACK },
	{ "asmcgocall", CALL_TO_C },
	{ "asyncPreempt", INJECTED },
	{ "sigpanic", INJECTED },
	{ "sigpanic0", INJECTED },
	{ "debugCallV1", INJECTED },
	{ "debugCallV2", INJECTED },
	{ "sigreturn", SIGNAL_RETURN },
	{ "sigreturn__sigaction", SIGNAL_RETURN },
};

/* Offsets in the runtime's structures, which have held since Go 1.9. */
enum { G_STACK_LOW = 0, G_STACK_HIGH = 8, G_M = 48, G_SAVED_SP = 56, G_SAVED_PC = 64, G_SELF = 72 };
enum { M_G0 = 0 };

/* The saved link register. Go 1.25 dropped the field before it, which is 0 in older releases. */
enum { G_SAVED_LINK = 88, G_OLD_SAVED_LINK = 96 };

/* With a link register: the room for that under an injected call, and at the top of g0's stack. */
enum { LINK_ROOM = PP_HAS_LINK_REGISTER ? 16 : 0 };

/* The field for the running goroutine moves from release to release, within these offsets. */
enum { M_FIRST_CURRENT = 0xa8, M_LAST_CURRENT = 0xe0 };

/* No function that calls systemstack has a larger frame. */
enum { MAX_CALLER_FRAME_BYTES = 2048 };

/* A frame, and what the table says of it. */
struct go_place {
	struct pp_go_table table;
	struct pp_go_function function;
	struct pp_go_frame shape;
	enum role role;
};

/* A search for the caller of a frame that has left its stack. */
struct crossing {
	struct pp_walker *walker;
	const struct go_place *place;
	const struct pp_unwind_frame *frame;
	struct pp_unwind_frame *caller_ret;
	bool lacks_memory;
};

static bool has_prefix(struct pp_bytes name, const char *prefix)
{
	size_t size = __builtin_strlen(prefix);

	return name.size >= size && __builtin_memcmp(name.data, prefix, size) == 0;
}

static enum role role_of(const struct pp_go_function *function)
{
	static const char package[] = "runtime.";

	if (has_prefix(function->name, package)) {
		const char *name = (const char *)function->name.data + sizeof(package) - 1;

		for (size_t i = 0; i < sizeof(runtime_roles) / sizeof(*runtime_roles); i++) {
			if (__builtin_strcmp(name, runtime_roles[i].name) == 0)
				return runtime_roles[i].role;
		}
		return ORDINARY;
	}
	if (pp_go_function_is(function, "gogo"))
		return SCHEDULER;
	return pp_go_function_is(function, "syscall.rawVforkSyscall") ? VFORK : ORDINARY;
}

static bool find_function(const struct pp_go_table *table, uint64_t avma,
			  struct pp_go_function *function_ret)
{
	return pp_go_function_at(table, avma - table->image.bias, function_ret);
}

static bool find_place(struct pp_walker *walker, const struct pp_object *object,
		       const struct pp_unwind_frame *frame, struct go_place *place_ret)
{
	const struct pp_go_table *table = &place_ret->table;
	struct pp_go_function *function = &place_ret->function, next;
	bool is_exact = frame->flags & PP_FRAME_EXACT_PC;

	if (!pp_go_modules_find(&walker->space.caches->go_modules, &walker->space.memory, object,
				&place_ret->table) ||
	    !find_function(table, frame->avma, function))
		return false;
	uint64_t svma = frame->avma - table->image.bias;

	/*
	 * A signal handler returns to a function's first byte, and the frame's is the one before.
	 */
	if (!is_exact && svma + 1 == function->end_svma &&
	    pp_go_function_at(table, svma + 1, &next) && role_of(&next) == SIGNAL_RETURN) {
		*function = next;
		svma++;
	}
	place_ret->role = role_of(function);
	return pp_go_frame_read(table, function, svma, is_exact, &place_ret->shape);
}

static enum pp_rule_kind kind_of(const struct go_place *place, bool is_exact)
{
	if (place->role == ROOT)
		return PP_RULE_ROOT;
	if (place->role == INJECTED || place->role == SIGNAL_RETURN ||
	    (place->role == CLONE && is_exact) ||
	    (PP_HAS_LINK_REGISTER ? place->role == MORE_STACK || place->shape.may_wait
				  : place->role == VFORK && place->shape.rule.cfa_offset == 0))
		return PP_RULE_GO;
	if (!place->shape.has_left_stack)
		return PP_RULE_SP;
	if (place->role == SCHEDULER || place->role == CLONE)
		return PP_RULE_ROOT;
	return place->role == ORDINARY && !place->shape.has_record ? PP_RULE_UNKNOWN : PP_RULE_GO;
}

PP_RARE struct pp_rule pp_go_rule(struct pp_walker *walker, const struct pp_object *object,
				  const struct pp_unwind_frame *frame)
{
	struct go_place place;

	if (!find_place(walker, object, frame, &place))
		return (struct pp_rule){ .kind = PP_RULE_NONE };
	enum pp_rule_kind kind = kind_of(&place, frame->flags & PP_FRAME_EXACT_PC);

	return kind == PP_RULE_SP ? place.shape.rule : (struct pp_rule){ .kind = kind };
}

/* 0 if it cannot be read. */
static uint64_t load(struct crossing *crossing, uint64_t avma)
{
	uint64_t word;

	if (avma < PP_LEAST_PAGE_BYTES)
		return 0;
	if (pp_walker_load(crossing->walker, avma, &word))
		return word;
	crossing->lacks_memory = true;
	return 0;
}

/*
 * Whether `pc` follows a call that can have entered `callee`. A wrapper has its function's name,
 * and may jump to it. Where a call through a pointer or the PLT went cannot be told.
 */
static bool follows_call_of(const struct crossing *crossing, uint64_t pc,
			    const struct pp_go_function *callee)
{
	struct pp_go_function called;
	struct pp_code_reader code;
	struct pp_instruction call;

	if (!pp_may_be_code(pc) || !pp_space_open_code(&crossing->walker->space, pc - 1, &code) ||
	    !code.is_in_object || !pp_code_call_before(&code, pc, &call))
		return false;
	return call.destination != PP_DESTINATION_DIRECT ||
	       !find_function(&crossing->place->table, call.destination_avma, &called) ||
	       pp_go_function_is(&called, callee->name.data);
}

static bool arrive(struct crossing *crossing, uint64_t pc, uint64_t sp, uint64_t fp)
{
	*crossing->caller_ret = (struct pp_unwind_frame){
		.avma = pc - 1, .sp = sp, .fp = fp, .flags = fp ? PP_FRAME_FP_KNOWN : 0
	};
	return sp >> PP_ADDRESS_BITS == 0 &&
	       (sp != crossing->frame->sp || pc == pp_unwind_frame_link(crossing->frame));
}

static bool try_cfa(struct crossing *crossing, uint64_t cfa)
{
	const struct pp_unwind_frame *frame = crossing->frame;
	uint32_t fp_slot = crossing->place->shape.rule.fp_slot;
	uint64_t pc = pp_slot_has_return(fp_slot)
			      ? load(crossing, pp_saved_return_avma(cfa, fp_slot))
			      : pp_unwind_frame_link(frame);
	uint64_t fp = frame->flags & PP_FRAME_FP_KNOWN ? frame->fp : 0;

	if (!follows_call_of(crossing, pc, &crossing->place->function))
		return false;
	if (pp_slot_has_fp(fp_slot))
		fp = load(crossing, pp_saved_fp_avma(cfa, fp_slot));
	return arrive(crossing, pc, cfa, fp);
}

/* With the sp that the function had before it left its stack. */
static bool try_sp(struct crossing *crossing, uint64_t sp)
{
	return sp != 0 && try_cfa(crossing, sp + crossing->place->shape.rule.cfa_offset);
}

/* The goroutine that the thread left to run the frame at the top of g0's stack, or 0. */
static uint64_t find_goroutine(struct crossing *crossing)
{
	uint64_t running;

	if (!pp_regs_get(crossing->walker->first_regs, PP_GO_REG_G, &running))
		return 0;
	uint64_t m = load(crossing, running + G_M), g0 = load(crossing, m + M_G0);

	/* Assembly and C code may have something else in that register. */
	if (load(crossing, g0 + G_SAVED_SP) - crossing->frame->sp > LINK_ROOM ||
	    load(crossing, g0 + G_M) != m)
		return 0;
	for (uint64_t offset = M_FIRST_CURRENT; offset <= M_LAST_CURRENT; offset += sizeof(m)) {
		uint64_t g = load(crossing, m + offset);

		if (g != g0 && load(crossing, g + G_M) == m && load(crossing, g + G_SELF) == g)
			return g;
	}
	return 0;
}

/* Where that goroutine's stack was left, or 0. The runtime corrects this as it moves the stack. */
static uint64_t saved_sp(struct crossing *crossing, uint64_t g)
{
	uint64_t sp = load(crossing, g + G_SAVED_SP);

	return sp >= load(crossing, g + G_STACK_LOW) && sp < load(crossing, g + G_STACK_HIGH) ? sp
											      : 0;
}

/*
 * A callback into Go may move the goroutine's stack. So asmcgocall keeps its depth in that stack,
 * and the goroutine; or, if it was on the thread's stack already, its sp and 0.
 */
static bool try_cgo_words(struct crossing *crossing)
{
	const struct pp_go_frame *shape = &crossing->place->shape;
	uint64_t depth = load(crossing, crossing->frame->sp + pp_go_cgo_depth_offset(shape));
	uint64_t g = load(crossing, crossing->frame->sp + pp_go_cgo_g_offset(shape));
	uint64_t high = load(crossing, g + G_STACK_HIGH);

	return g == 0 ? try_sp(crossing, depth) : high != 0 && try_sp(crossing, high - depth);
}

/*
 * On x86-64 before Go 1.21, the functions that leave the stack make no frame and keep fp, which so
 * points at a caller's record. That caller's return address is as far under it as the table says of
 * the code to which it leads. An old one, of another function that had its record there, is told by
 * who was called. Returns the next such place from `*size` bytes under fp on, or 0.
 */
static uint64_t next_call_under_record(struct crossing *crossing, int32_t *size)
{
	const struct pp_go_table *table = &crossing->place->table;
	uint64_t fp = crossing->frame->flags & PP_FRAME_FP_KNOWN ? crossing->frame->fp : 0;
	uint64_t outer_pc = load(crossing, fp + PP_RECORD_RETURN_OFFSET);
	struct pp_go_function caller;
	struct pp_go_value offset;

	while (!PP_HAS_LINK_REGISTER && outer_pc &&
	       (*size += sizeof(fp)) <= MAX_CALLER_FRAME_BYTES) {
		uint64_t pc = load(crossing, fp - *size);

		if (find_function(table, pc - 1, &caller) &&
		    pp_go_sp_offset(table, &caller, pc - 1 - table->image.bias, &offset) &&
		    offset.value == *size &&
		    (!pp_follows_call(crossing->walker, outer_pc) ||
		     follows_call_of(crossing, outer_pc, &caller)))
			return fp - *size;
	}
	return 0;
}

static bool try_own_record(struct crossing *crossing)
{
	uint64_t fp = crossing->frame->fp;
	uint64_t cfa = fp - pp_saved_fp_avma(0, crossing->place->shape.rule.fp_slot);

	/* On x86-64 up to Go 1.15, the callers of the vDSO keep their sp in fp. */
	return try_cfa(crossing, cfa) || (!PP_HAS_LINK_REGISTER && try_sp(crossing, fp));
}

static bool try_callers_record(struct crossing *crossing)
{
	int32_t size = 0;

	for (uint64_t sp; (sp = next_call_under_record(crossing, &size));) {
		if (try_sp(crossing, sp))
			return true;
	}
	return false;
}

/* Whether `pc` follows a call of morestack. If so, gives the function that needs more. */
static bool follows_stack_check(const struct crossing *crossing, uint64_t pc,
				struct pp_go_function *function_ret)
{
	static const struct pp_go_function entry = { .name.data = "runtime.morestack_noctxt" };

	return find_function(&crossing->place->table, pc - 1, function_ret) &&
	       (follows_call_of(crossing, pc, &entry) ||
		follows_call_of(crossing, pc, &crossing->place->function));
}

/* A function that has called morestack has not saved its link register. */
static bool arrive_at_stack_check(struct crossing *crossing, uint64_t pc, uint64_t sp,
				  uint64_t link)
{
	struct pp_go_function caller;

	if (sp == 0 || !follows_stack_check(crossing, pc, &caller) || !arrive(crossing, pc, sp, 0))
		return false;
	pp_unwind_frame_set_link(crossing->caller_ret, link);
	return true;
}

static uint64_t saved_link(struct crossing *crossing, uint64_t g)
{
	return PP_HAS_LINK_REGISTER
		       ? load(crossing, g + G_SAVED_LINK) ?: load(crossing, g + G_OLD_SAVED_LINK)
		       : 0;
}

/* morestack is called before its caller has a frame, and notes that caller's sp and pc. */
static bool try_stack_check(struct crossing *crossing)
{
	const struct pp_unwind_frame *frame = crossing->frame;
	uint64_t link;

	if (!crossing->place->shape.has_left_stack)
		return frame == crossing->walker->new_frames &&
		       pp_regs_get(crossing->walker->first_regs, PP_GO_REG_CALLERS_LINK, &link) &&
		       arrive_at_stack_check(crossing, pp_unwind_frame_link(frame), frame->sp,
					     link);
	uint64_t g = find_goroutine(crossing), sp = saved_sp(crossing, g);
	uint64_t pc = load(crossing, g + G_SAVED_PC);
	struct pp_go_function caller;

	if (g != 0)
		return arrive_at_stack_check(crossing, pc, sp, saved_link(crossing, g));
	for (int32_t size = 0; (sp = next_call_under_record(crossing, &size));) {
		pc = load(crossing, sp - sizeof(pc));
		if (follows_stack_check(crossing, pc, &caller) &&
		    follows_call_of(crossing, load(crossing, sp), &caller))
			return arrive(crossing, pc, sp, 0);
	}
	return false;
}

/* Whether morestack has called newstack, and that the scheduler. */
static bool is_preempting(const struct crossing *crossing)
{
	const struct pp_unwind_frame *first = crossing->walker->new_frames,
				     *frame = crossing->frame;
	struct pp_go_function callee;

	return first && frame - first >= 2 &&
	       find_function(&crossing->place->table, frame[-2].avma, &callee) &&
	       (pp_go_function_is(&callee, "runtime.gopreempt_m") ||
		pp_go_function_is(&callee, "runtime.goschedImpl") ||
		pp_go_function_is(&callee, "runtime.preemptPark"));
}

/*
 * The kernel does not tell a blocked thread's link register. But the caller's return address is at
 * sp, and the call before that names the caller, in which the call of this function is looked for.
 * If there are several, the end of its prologue stands for them.
 */
static bool try_calling_function(struct crossing *crossing)
{
	enum { MAX_INSTRUCTIONS = 1 << 14 };
	const struct go_place *place = crossing->place;
	uint64_t sp = crossing->frame->sp, outer_pc = load(crossing, sp);
	uint64_t bias = place->table.image.bias;
	struct pp_go_function caller;
	struct pp_code_reader code;
	struct pp_instruction at;

	if (!pp_may_be_code(outer_pc) ||
	    !pp_space_open_code(&crossing->walker->space, outer_pc - 1, &code) ||
	    !pp_code_call_before(&code, outer_pc, &at) || at.destination != PP_DESTINATION_DIRECT ||
	    !find_function(&place->table, at.destination_avma, &caller))
		return false;
	uint64_t pc = bias + caller.start_svma, prologue_end = 0, found = 0;

	for (unsigned i = 0;
	     i < MAX_INSTRUCTIONS && pc - bias < caller.end_svma && pp_code_decode(&code, pc, &at);
	     i++) {
		pc += at.length;
		if (at.effect == PP_DOES_SET && at.reg == PP_REG_FP)
			prologue_end = prologue_end ?: pc;
		if (at.effect == PP_DOES_CALL &&
		    at.destination_avma == bias + place->function.start_svma)
			found = found ? prologue_end : pc;
	}
	*crossing->caller_ret = (struct pp_unwind_frame){ .avma = found - 1, .sp = sp };
	return found != 0;
}

static bool cross(struct crossing *crossing)
{
	const struct go_place *place = crossing->place;
	const struct pp_unwind_frame *frame = crossing->frame;
	bool is_exact = frame->flags & PP_FRAME_EXACT_PC;

	if (place->role == MORE_STACK)
		return try_stack_check(crossing);
	if (place->shape.may_wait && !place->shape.has_left_stack)
		return pp_unwind_frame_link(frame) ? try_sp(crossing, frame->sp)
						   : try_calling_function(crossing);
	/* Around the call, those words may be an earlier call's. */
	if (place->role == CALL_TO_C && !is_exact)
		return try_cgo_words(crossing);
	if ((place->role == SYSTEM_STACK || (PP_HAS_LINK_REGISTER && place->role == CALL_TO_C)) &&
	    try_sp(crossing, saved_sp(crossing, find_goroutine(crossing))))
		return true;
	if (!place->shape.has_record && try_callers_record(crossing))
		return true;
	if (place->shape.has_record && (frame->flags & PP_FRAME_FP_KNOWN) &&
	    try_own_record(crossing))
		return true;
	/* It may be back, or on a path that never left. */
	return is_exact && !crossing->lacks_memory && try_sp(crossing, frame->sp);
}

static bool leave_signal_frame(struct crossing *crossing)
{
	struct pp_signal_offsets offsets = pp_go_signal_offsets();
	uint64_t context = crossing->frame->sp, pc = load(crossing, context + offsets.pc);

	if (!pp_may_be_code(pc) || !arrive(crossing, pc + 1, load(crossing, context + offsets.sp),
					   load(crossing, context + offsets.fp)))
		return false;
	crossing->caller_ret->flags |= PP_FRAME_EXACT_PC;
	return !crossing->lacks_memory;
}

static bool leave_vfork(struct crossing *crossing)
{
	const struct pp_unwind_frame *frame = crossing->frame;
	uint64_t pc;

	if (frame != crossing->walker->new_frames ||
	    !pp_regs_get(crossing->walker->first_regs, PP_GO_REG_VFORK_RETURN, &pc) ||
	    !follows_call_of(crossing, pc, &crossing->place->function))
		return false;
	*crossing->caller_ret = (struct pp_unwind_frame){ .avma = pc - 1, .sp = frame->sp };
	return true;
}

/* The link register is the parent's in both. */
static bool is_child(const struct crossing *crossing)
{
	uint64_t result;

	return PP_HAS_LINK_REGISTER &&
	       pp_regs_get(crossing->walker->first_regs, PP_REG_RESULT, &result) && result == 0;
}

PP_RARE enum pp_step pp_go_step(struct pp_walker *walker, struct pp_unwind_frame *frame,
				struct pp_unwind_frame *caller_ret)
{
	struct pp_indexed_object found;
	struct go_place place;
	struct crossing crossing = { walker, &place, frame, caller_ret, false };
	bool is_made;

	if (!pp_space_find_object(&walker->space, frame->avma, &found) ||
	    !find_place(walker, &found.object, frame, &place))
		return pp_walker_stop(walker, PP_STOP_BAD_RULE);
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	switch (place.role) {
	case INJECTED:
		if (pp_rule_apply(place.shape.rule, false, &walker->space.memory, frame, caller_ret,
				  &walker->stop) != PP_STEP_MADE)
			return PP_STEP_STOPPED;
		caller_ret->avma++;
		caller_ret->flags |= PP_FRAME_EXACT_PC;
		if (PP_HAS_LINK_REGISTER)
			pp_unwind_frame_set_link(caller_ret, load(&crossing, caller_ret->sp));
		caller_ret->sp += LINK_ROOM;
		return PP_STEP_MADE;
	case SIGNAL_RETURN:
		frame->avma = pp_unwind_frame_pc(frame);
		frame->flags |= PP_FRAME_EXACT_PC;
		is_made = leave_signal_frame(&crossing);
		break;
	case VFORK:
		is_made = PP_HAS_LINK_REGISTER ? cross(&crossing) : leave_vfork(&crossing);
		break;
	case CLONE:
		/* Both threads run the instructions after the system call. */
		if (place.shape.has_left_stack || is_child(&crossing) ||
		    !try_sp(&crossing, frame->sp))
			return pp_walker_stop(walker, PP_STOP_ROOT);
		return PP_STEP_MADE;
	default:
		if (place.role == MORE_STACK && is_preempting(&crossing))
			return pp_walker_stop(walker, PP_STOP_ROOT);
		is_made = cross(&crossing);
	}
	return is_made ? PP_STEP_MADE
		       : pp_walker_stop(walker, crossing.lacks_memory ? PP_STOP_OFF_STACK
								      : PP_STOP_NO_RULE);
}
