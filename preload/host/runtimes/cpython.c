/*
 * CPython 3.12 and later. Each code object gets a trampoline, a few instructions that call the
 * interpreter, so that a Python function has a return address of its own on the native stack.
 *
 * PYTHONPERFSUPPORT does the same, but is ignored under -I, leaves files, and makes deep recursion
 * fail: with a hook on evaluation, every Python call takes C stack. So we remove our hook beyond
 * `max_depth`.
 *
 * Context: `started` in the constructor, and the rest on the program's threads, under the GIL.
 */
#include <string.h>
#include <sys/mman.h>

#include "preload/host/libc/env.h"
#include "preload/host/requests/code.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"
#include "preload/signal_safe/state/thread.h"

#define WEAK __attribute__((weak))

typedef void *evaluator(void *thread, void *frame, int is_throw);
typedef void *trampoline(void *thread, void *frame, int is_throw, evaluator *next);

struct builtin_module {
	const char *name;
	void *(*init)(void);
};

struct builtin_function {
	const char *name;
	void *(*call)(void *self, void *argument);
	int flags;
	const char *help;
};

WEAK extern const unsigned long Py_Version;
WEAK extern struct builtin_module *PyImport_Inittab;
WEAK extern char _Py_DecRefShared; /* only where there is no interpreter lock */
WEAK evaluator _PyEval_EvalFrameDefault;
WEAK evaluator *_PyInterpreterState_GetEvalFrameFunc(void *interpreter);
WEAK void _PyInterpreterState_SetEvalFrameFunc(void *interpreter, evaluator *hook);
WEAK void *PyInterpreterState_Get(void);
WEAK void *PyInterpreterState_Main(void);
WEAK void *PyUnstable_InterpreterFrame_GetCode(void *frame);
WEAK long PyUnstable_Eval_RequestCodeExtraIndex(void (*release)(void *));
WEAK int PyUnstable_Code_GetExtra(void *code, long index, void **extra_ret);
WEAK int PyUnstable_Code_SetExtra(void *code, long index, void *extra);
WEAK void *PyErr_GetRaisedException(void);
WEAK void PyErr_SetRaisedException(void *exception);
WEAK void *PyObject_GetAttrString(void *object, const char *name);
WEAK void *PyObject_CallOneArg(void *function, void *argument);
WEAK void *PyUnicode_AsEncodedString(void *text, const char *encoding, const char *errors);
WEAK char *PyBytes_AsString(void *bytes);
WEAK void *PyCMethod_New(struct builtin_function *function, void *self, void *module, void *class);
WEAK void *PySys_GetObject(const char *name);
WEAK int PySys_SetObject(const char *name, void *value);
WEAK void Py_DecRef(void *object);
WEAK const char *Py_GetVersion(void);

static const uint8_t trampoline_code[] = { PP_TRAMPOLINE_CODE };

enum { SLOT_SIZE = 16, ARENA_SLOTS = 2048, ARENA_SIZE = SLOT_SIZE * ARENA_SLOTS };

static struct {
	void *interpreter;
	void *(*init_module)(void);
	long extra_index;
	unsigned max_depth;
	bool is_suspended, is_given_up, was_deep;
	uint8_t *fresh, *fresh_end; /* slots that were never used */
	uint8_t *freed;		    /* a list: see link_of */
	trampoline *deep;
} python;

static __thread unsigned depth;

/* An arena's code is followed by as much that can be written to. */
static uint8_t **link_of(uint8_t *slot)
{
	return (uint8_t **)(void *)(slot + ARENA_SIZE);
}

static void release_slot(void *slot)
{
	if (!slot)
		return;
	*link_of(slot) = python.freed;
	python.freed = slot;
}

static long add_arena(void)
{
	uint8_t *arena = pp_map(2 * (size_t)ARENA_SIZE);

	if (!arena)
		return -ENOMEM;
	memset(arena, PP_TRAP_BYTE, ARENA_SIZE);
	for (size_t at = 0; at < ARENA_SIZE; at += SLOT_SIZE)
		memcpy(arena + at, trampoline_code, sizeof(trampoline_code));
	long error = pp_sys(mprotect, arena, ARENA_SIZE, PROT_READ | PROT_EXEC);

	if (error < 0) {
		pp_unmap(arena, 2 * (size_t)ARENA_SIZE);
		return error;
	}
	python.fresh = arena;
	python.fresh_end = arena + ARENA_SIZE;
	return 0;
}

static evaluator evaluate;

static void unhook(void)
{
	if (_PyInterpreterState_GetEvalFrameFunc(python.interpreter) == evaluate)
		_PyInterpreterState_SetEvalFrameFunc(python.interpreter, _PyEval_EvalFrameDefault);
}

static void give_up(void)
{
	python.is_given_up = true;
	unhook();
}

/* NULL if there is none to be had. */
static trampoline *make_trampoline(const char *name)
{
	long error = python.freed || python.fresh != python.fresh_end ? 0 : add_arena();
	uint8_t *slot = python.freed ?: python.fresh;

	if (error < 0) {
		pp_note("Python functions lack names: there is no executable memory", (int)-error);
		give_up();
		return NULL;
	}
	if (python.freed)
		python.freed = *link_of(slot);
	else
		python.fresh += SLOT_SIZE;
	pp_code_describe(&(struct pp_record){
		.type = PP_RECORD_CODE_LOAD,
		.code = { .avma = (uintptr_t)slot,
			  .size = sizeof(trampoline_code),
			  .runtime = PP_RUNTIME_CPYTHON,
			  .name = pp_text_bytes(name),
			  .bytes = { slot, sizeof(trampoline_code) } },
	});
	return (trampoline *)slot;
}

/* An attribute that is text, as a new bytes object; or NULL. */
static void *encoded(void *object, const char *attribute)
{
	void *text = PyObject_GetAttrString(object, attribute);
	void *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "replace") : NULL;

	Py_DecRef(text);
	return bytes;
}

/* Not inlined, so that its buffer is not on the stack for every Python call. */
__attribute__((noinline)) static trampoline *name_code(void *code)
{
	// A generator may be resumed with an exception pending. Putting it back drops any of ours.
	void *exception = PyErr_GetRaisedException();
	void *function = encoded(code, "co_qualname");
	void *file = function ? encoded(code, "co_filename") : NULL;
	trampoline *made = NULL;
	char name[1024];

	if (file) {
		pp_format(name, sizeof(name), "py::%s:%s", PyBytes_AsString(function),
			  PyBytes_AsString(file));
		made = make_trampoline(name);
	}
	if (made && PyUnstable_Code_SetExtra(code, python.extra_index, made) < 0) {
		release_slot(made);
		made = NULL;
	}
	Py_DecRef(function);
	Py_DecRef(file);
	PyErr_SetRaisedException(exception);
	return made;
}

/* With no hook, the interpreter calls Python functions without using C stack. */
static void *evaluate_deep(void *thread, void *frame, int is_throw)
{
	if (!python.was_deep)
		pp_note("A Python thread recursed so deeply that naming was switched off until it "
			"returned. Python calls that any thread made meanwhile count for their "
			"caller",
			0);
	python.was_deep = true;
	python.is_suspended =
		_PyInterpreterState_GetEvalFrameFunc(python.interpreter) == evaluate ||
		python.is_suspended;
	unhook();
	void *result = python.deep(thread, frame, is_throw, _PyEval_EvalFrameDefault);

	if (python.is_suspended && !python.is_given_up &&
	    _PyInterpreterState_GetEvalFrameFunc(python.interpreter) == _PyEval_EvalFrameDefault)
		_PyInterpreterState_SetEvalFrameFunc(python.interpreter, evaluate);
	python.is_suspended = false;
	return result;
}

/* A thread's stack may be large enough only while Python calls use no C stack. */
static bool is_short_of_stack(void)
{
	enum { RESERVE = 128 << 10 };

	return pp_self && (uintptr_t)__builtin_dwarf_cfa() - pp_self->stack_start_avma <
				  PP_MIN((pp_self->stack_end_avma - pp_self->stack_start_avma) / 2,
					 (uint64_t)RESERVE);
}

static void *evaluate(void *thread, void *frame, int is_throw)
{
	unsigned outer_depth = depth;

	if (outer_depth >= python.max_depth || is_short_of_stack())
		return evaluate_deep(thread, frame, is_throw);
	void *code = PyUnstable_InterpreterFrame_GetCode(frame), *extra = NULL;

	PyUnstable_Code_GetExtra(code, python.extra_index, &extra);
	trampoline *through = extra ? (trampoline *)extra : name_code(code);

	Py_DecRef(code);
	depth = outer_depth + 1;
	void *result = through ? through(thread, frame, is_throw, _PyEval_EvalFrameDefault)
			       : _PyEval_EvalFrameDefault(thread, frame, is_throw);

	// Not a decrement: a greenlet returns with the count of whichever ran last.
	depth = outer_depth;
	return result;
}

static void *activate_own_trampolines(void *original, void *backend)
{
	give_up();
	return PyObject_CallOneArg(original, backend);
}

/* sys.activate_stack_trampoline refuses to replace a hook, so ours must go first. */
static void make_way_for_own_trampolines(void)
{
	enum { ONE_ARGUMENT = 8 };
	static struct builtin_function wrapper = { "activate_stack_trampoline",
						   activate_own_trampolines, ONE_ARGUMENT, NULL };
	void *original = PySys_GetObject(wrapper.name);
	void *function = original ? PyCMethod_New(&wrapper, original, NULL, NULL) : NULL;

	if (function)
		PySys_SetObject(wrapper.name, function);
	Py_DecRef(function);
}

static void hook(void)
{
	void *interpreter = PyInterpreterState_Get();

	// A hook that is there already is the user's: -X perf, whose map we read, or a debugger's.
	if (interpreter != PyInterpreterState_Main() || python.is_given_up || python.is_suspended ||
	    _PyInterpreterState_GetEvalFrameFunc(interpreter) != _PyEval_EvalFrameDefault)
		return;
	python.interpreter = interpreter;
	python.extra_index = PyUnstable_Eval_RequestCodeExtraIndex(release_slot);
	python.deep = python.deep ?: make_trampoline("py::[deeper Python frames]:");
	if (python.extra_index < 0 || !python.deep)
		return;
	make_way_for_own_trampolines();
	_PyInterpreterState_SetEvalFrameFunc(interpreter, evaluate);
}

static void *init_module(void)
{
	hook();
	return python.init_module();
}

static bool can_be_hooked(void)
{
	const char *setting = pp_env_get("PYTHONPERFSUPPORT");

	// The frame's accessor came with 3.12, as did the newest of the other functions.
	return PyUnstable_InterpreterFrame_GetCode && _PyInterpreterState_GetEvalFrameFunc &&
	       _PyInterpreterState_SetEvalFrameFunc && _PyEval_EvalFrameDefault &&
	       PyUnstable_Eval_RequestCodeExtraIndex && PyUnstable_Code_GetExtra &&
	       PyUnstable_Code_SetExtra && !&_Py_DecRefShared && !(setting && *setting == '0');
}

static void started(void)
{
	char version[32];

	if (!Py_GetVersion || !&PyImport_Inittab || !pp_runtime_is_wanted(PP_RUNTIME_CPYTHON))
		return;
	pp_format(version, sizeof(version), "%.*s", (int)strcspn(Py_GetVersion(), " "),
		  Py_GetVersion());
	pp_runtime_announce(PP_RUNTIME_CPYTHON, false, version);
	if (!can_be_hooked())
		return;
	// Early releases of 3.12 allow only some 500 evaluations, one inside the other.
	python.max_depth = Py_Version < 0x030c0400 ? 128 : 512;
	// _abc is imported early in start-up, but after -X perf has taken effect.
	for (struct builtin_module *module = PyImport_Inittab; module->name; module++) {
		if (strcmp(module->name, "_abc") == 0) {
			python.init_module = module->init;
			module->init = init_module;
		}
	}
}

const struct pp_component pp_component_cpython = { .started = started };
