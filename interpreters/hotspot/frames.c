#include "interpreters/hotspot/frames.h"

#include "interpreters/base/weave.h"
#include "interpreters/hotspot/arch.h"
#include "interpreters/hotspot/code.h"
#include "interpreters/hotspot/frozen.h"
#include "interpreters/hotspot/methods.h"
#include "interpreters/hotspot/threads.h"

enum { WORD = sizeof(uint64_t) };

struct java_reading {
	struct pp_hotspot_reading hotspot;
	const struct pp_walk *walk;
	const struct pp_regs *regs;
	struct pp_weave weave;
	struct pp_java_method methods[16]; /* a cache, since a frame keeps its method alive */
};

static uint64_t word_at(const struct java_reading *reading, uint64_t avma)
{
	return pp_hotspot_word(&reading->hotspot, avma);
}

static uint64_t unread(void)
{
	return pp_annotation_make(PP_ANNOTATION_UNREAD, PP_RUNTIME_HOTSPOT);
}

/* NULL if it is no Method. */
static struct pp_java_method *method_at(struct java_reading *reading, uint64_t avma)
{
	struct pp_java_method *method =
		&reading->methods[pp_random_from(avma) % PP_COUNT_OF(reading->methods)];

	return avma && (method->avma == avma ||
			pp_java_method_read(&reading->hotspot, avma, method))
		       ? method
		       : NULL;
}

/* The annotation for an interpreted frame that has all of its slots. */
static uint64_t whole_frame(struct java_reading *reading, uint64_t fp)
{
	uint64_t bcp = word_at(reading, fp + pp_hotspot_bcp_slot(reading->hotspot.jvm));
	struct pp_java_method *method =
		method_at(reading, word_at(reading, fp + PP_HOTSPOT_METHOD_SLOT));

	return method ? pp_java_method_frame(&reading->hotspot, method, bcp) : unread();
}

/* Does the walk's frame have a record, and so is neither yet to be built nor gone? */
static bool has_record(const struct java_reading *reading, int32_t index)
{
	const struct pp_walk *walk = reading->walk;

	return index > 0 &&
	       pp_walk_sp(walk, index - 1) == pp_walk_fp(walk, index) + PP_RECORD_BYTES;
}

/*
 * The annotation for the frame that a signal interrupted. Registers have what its slots do not yet
 * have, and a newer bcp. 0 if the method has returned: that time is its caller's.
 */
static uint64_t interrupted_frame(struct java_reading *reading, int32_t index)
{
	uint64_t fp = pp_walk_fp(reading->walk, index), sp = pp_walk_sp(reading->walk, index);
	uint64_t bcp_slot = fp + pp_hotspot_bcp_slot(reading->hotspot.jvm), avma = 0, bcp = 0;
	bool is_built = has_record(reading, index);

	if (is_built && sp <= fp + PP_HOTSPOT_METHOD_SLOT)
		avma = word_at(reading, fp + PP_HOTSPOT_METHOD_SLOT);
	else
		pp_regs_get(reading->regs, PP_HOTSPOT_REG_METHOD, &avma);
	struct pp_java_method *method = method_at(reading, avma);

	if (!method)
		return is_built || index == 0 ? unread() : 0;
	if (!is_built || sp > bcp_slot)
		bcp = method->bytecode.avma;
	else if (!pp_regs_get(reading->regs, PP_HOTSPOT_REG_BCP, &bcp) ||
		 !pp_extent_holds(method->bytecode, bcp))
		bcp = word_at(reading, bcp_slot);
	return pp_java_method_frame(&reading->hotspot, method, bcp);
}

static uint64_t interpreted_frame(struct java_reading *reading, int32_t index)
{
	if (index == (int32_t)reading->walk->depth - 1)
		return interrupted_frame(reading, index);
	if (has_record(reading, index))
		return whole_frame(reading, pp_walk_fp(reading->walk, index));
	return index == 0 ? unread() : 0;
}

/* A Java frame that is not in the walk: a frozen one, or one beyond the place where that is cut. */
struct java_frame {
	uint64_t pc, fp;
	uint64_t sp; /* as it was before an interpreted callee extended it */
	bool is_frozen;
};

static uint64_t pointer_at(const struct java_reading *reading, const struct java_frame *frame,
			   uint64_t avma, uint64_t base_avma)
{
	return frame->is_frozen ? base_avma + word_at(reading, avma) * WORD
				: word_at(reading, avma);
}

/* Make `frame` the one that the record at `avma` returns to. */
static void follow_record(const struct java_reading *reading, struct java_frame *frame,
			  uint64_t avma)
{
	frame->pc = pp_code_address(word_at(reading, avma + PP_RECORD_RETURN_OFFSET));
	frame->fp = pointer_at(reading, frame, avma, avma);
}

/*
 * Move on to the caller, and return what stands for the frame in a stack; 0 if it is not Java's.
 * `*end_ret` is where the frame ends, with its locals if it is frozen.
 */
static uint64_t take_frame(struct java_reading *reading, struct java_frame *frame,
			   uint64_t *end_ret)
{
	struct pp_blob blob = pp_blob_at(&reading->hotspot, frame->pc);
	uint64_t fp = frame->fp, sp = frame->sp, pc = frame->pc;

	if (blob.kind == PP_BLOB_INTERPRETER) {
		*end_ret = pointer_at(reading, frame, fp + PP_HOTSPOT_LOCALS_SLOT, fp) + WORD;
		frame->sp = pointer_at(reading, frame, fp + PP_HOTSPOT_SENDER_SP_SLOT, fp);
		follow_record(reading, frame, fp);
		return frame->sp > fp ? whole_frame(reading, fp) : 0;
	}
	if (blob.kind == PP_BLOB_NONE || blob.frame_size < PP_RECORD_BYTES)
		return 0;
	frame->sp += blob.frame_size;
	*end_ret = frame->sp + PP_RECORD_BYTES;
	follow_record(reading, frame, frame->sp - PP_RECORD_BYTES);
	return (blob.kind == PP_BLOB_METHOD ? pp_blob_original_pc(&reading->hotspot, &blob, pc, sp)
					    : pc) -
	       1;
}

/* The index of the walk's innermost frame in generated code, or -1. */
static int32_t innermost_generated(const struct java_reading *reading)
{
	int32_t index = (int32_t)reading->walk->depth - 1;

	while (index >= 0 &&
	       !pp_hotspot_is_code(reading->hotspot.jvm, reading->walk->frames[index]))
		index--;
	return index;
}

/*
 * Is the chunk's first frame at the same place as the walk's? Interpreted ones share their pcs, and
 * one that was frozen in a call of the JVM has its anchor's, which is not the walk's.
 */
static bool begins_with(const struct java_reading *reading, const struct pp_stack_chunk *chunk,
			int32_t index)
{
	const struct pp_hotspot *jvm = reading->hotspot.jvm;
	struct java_frame first = { .is_frozen = true };
	int slot = pp_hotspot_bcp_slot(jvm);

	follow_record(reading, &first, chunk->sp - PP_RECORD_BYTES);
	uint64_t avma = reading->walk->frames[index];

	if (!pp_hotspot_is_interpreter(jvm, first.pc) || !pp_hotspot_is_interpreter(jvm, avma))
		return first.pc - 1 == avma;
	return (first.pc - 1 == avma || !pp_hotspot_is_return_entry(&reading->hotspot, first.pc)) &&
	       word_at(reading, first.fp + slot) ==
		       word_at(reading, pp_walk_fp(reading->walk, index) + slot);
}

/*
 * Freezing copies frames to a chunk before it drops them from the stack. If the chunks begin with
 * the frame that is yielding, this returns how many frames are in both places.
 */
static uint32_t count_copied(const struct java_reading *reading, int32_t barrier,
			     const struct pp_stack_chunk *chunk)
{
	const struct pp_hotspot_reading *hotspot = &reading->hotspot;
	const struct pp_walk *walk = reading->walk;
	int32_t top = innermost_generated(reading);
	struct pp_blob blob = pp_blob_at(hotspot, walk->frames[top]);
	uint64_t method = word_at(reading, blob.extent.avma + hotspot->jvm->layout.nmethod.method);

	/* doYield is not frozen itself. A thread that is preempted in the JVM is frozen whole. */
	if (blob.kind == PP_BLOB_METHOD && pp_java_method_is_named(hotspot, method, "doYield"))
		top--;
	else if (top == (int32_t)walk->depth - 1)
		return 0;
	return top > barrier && begins_with(reading, chunk, top) ? top - barrier : 0;
}

/* False if the frames do not make sense. The first `*skipped` are left out. */
static bool add_chunk(struct java_reading *reading, const struct pp_stack_chunk *chunk,
		      uint32_t *skipped)
{
	struct java_frame frame = { .sp = chunk->sp, .is_frozen = true };

	follow_record(reading, &frame, chunk->sp - PP_RECORD_BYTES);
	for (uint64_t end = chunk->sp; end < chunk->end;) {
		uint64_t taken = take_frame(reading, &frame, &end);

		if (!taken)
			return false;
		if (*skipped > 0)
			--*skipped;
		else if (!pp_weave_add(&reading->weave, taken))
			break;
	}
	return true;
}

/* They are the callers of the frame that returns to the barrier. */
static void add_frozen_frames(struct java_reading *reading, int32_t barrier)
{
	uint64_t entry = pp_walk_sp(reading->walk, barrier - 1) - PP_HOTSPOT_ENTRY_FRAME_BYTES;
	struct pp_stack_chunk chunk;
	bool is_read = pp_stack_chunk_first(&reading->hotspot, entry, &chunk);
	uint32_t skipped =
		is_read && chunk.sp < chunk.end ? count_copied(reading, barrier, &chunk) : 0;

	for (unsigned i = 0; is_read && chunk.end; i++)
		is_read = i < PP_UNWIND_MAX_FRAMES && add_chunk(reading, &chunk, &skipped) &&
			  pp_stack_chunk_next(&reading->hotspot, &chunk);
	if (!is_read) {
		pp_weave_drop_unplaced(&reading->weave);
		pp_weave_add(&reading->weave, unread());
	}
}

/* Native code could not be walked, but the anchor has the Java frames that called it. */
static void add_anchored_frames(struct java_reading *reading)
{
	struct pp_hotspot_anchor anchor =
		pp_hotspot_anchor_above(&reading->hotspot, pp_walk_sp(reading->walk, 0));
	struct java_frame frame = { anchor.pc, anchor.fp, anchor.sp, false };
	uint64_t taken, end;

	while (anchor.sp && (taken = take_frame(reading, &frame, &end)) &&
	       pp_weave_add(&reading->weave, taken))
		continue;
}

/*
 * Whether the interpreted frame at `index` is called by the deoptimizer, which pushes empty frames
 * and then has the JVM fill them in.
 */
static bool is_being_rebuilt(const struct java_reading *reading, int32_t index)
{
	return index + 1 < (int32_t)reading->walk->depth &&
	       pp_blob_at(&reading->hotspot, reading->walk->frames[index + 1]).kind ==
		       PP_BLOB_DEOPTIMIZER;
}

/* Those stubs call only the JVM, so one with a Java callee is the return barrier. */
static bool is_barrier(const struct java_reading *reading, int32_t index)
{
	const struct pp_walk *walk = reading->walk;
	const struct pp_hotspot *jvm = reading->hotspot.jvm;

	return jvm->cont_entry_offset && index > 0 && index + 1 < (int32_t)walk->depth &&
	       pp_extent_holds(jvm->continuation_stubs, walk->frames[index]) &&
	       pp_hotspot_is_code(jvm, walk->frames[index + 1]);
}

static void weave_frames(struct java_reading *reading, int32_t innermost)
{
	const struct pp_hotspot *jvm = reading->hotspot.jvm;
	const uint64_t *frames = reading->walk->frames;

	for (int32_t i = innermost; i >= 0; i--) {
		uint64_t frame = 0;

		if (is_barrier(reading, i)) {
			add_frozen_frames(reading, i);
		} else if (!pp_hotspot_is_interpreter(jvm, frames[i])) {
			continue;
		} else if (i + 1 == innermost && is_being_rebuilt(reading, i)) {
			/* How many of them are empty is not known. */
			while (i > 0 && pp_hotspot_is_interpreter(jvm, frames[i - 1]))
				i--;
			frame = unread();
		} else {
			frame = interpreted_frame(reading, i);
		}
		if (frame)
			pp_weave_add(&reading->weave, frame);
		if (pp_weave_has_unplaced(&reading->weave))
			pp_weave_place(&reading->weave, i);
	}
}

void pp_hotspot_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation)
{
	struct pp_hotspot_reading hotspot = pp_hotspot_reading_of(interpreter, &annotation->memory);
	enum pp_stop stop = annotation->walk->stop;
	bool is_cut = stop != PP_STOP_ROOT && stop != PP_STOP_FULL;

	if (!pp_hotspot_is_ready(&hotspot) && !(is_cut && pp_hotspot_prepare(&hotspot)))
		return;
	struct java_reading reading = { .hotspot = hotspot,
					.walk = annotation->walk,
					.regs = annotation->regs };
	int32_t innermost = innermost_generated(&reading);

	if (innermost < 0 && !is_cut)
		return;
	reading.weave = pp_weave_begin(annotation);
	weave_frames(&reading, innermost);
	if (innermost < 0) {
		add_anchored_frames(&reading);
		pp_weave_place(&reading.weave, PP_PLACE_BEYOND);
	}
	pp_weave_end(&reading.weave);
}
