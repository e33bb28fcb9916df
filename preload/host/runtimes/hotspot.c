/*
 * HotSpot, which gets no option: a JVM prints those that it finds in a variable, lists all of them
 * to the program, and will not write a class-data archive if one is an agent. JNI_CreateJavaVM is
 * wrapped instead, and a JVMTI environment is taken once it has returned.
 * Context: the constructor, and the program's threads.
 */
#include <string.h>

#include "preload/host/libc/imports.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/code.h"
#include "preload/host/runtimes/hotspot_gc.h"
#include "preload/host/runtimes/hotspot_method.h"
#include "preload/host/runtimes/hotspot_thread.h"
#include "preload/host/runtimes/jvmti.h"
#include "preload/host/runtimes/versions.h"
#include "preload/host/runtimes/vm_structs.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

typedef int32_t create_vm_fn(pp_jvmti **vm_ret, void **jni_ret, void *arguments);

/* The launcher finds it with dlsym; other programs link it. */
create_vm_fn JNI_CreateJavaVM __attribute__((weak));
static create_vm_fn *_Atomic real_create_vm;

static pp_jvmti *own_env;

/* Set while this thread is in JNI_CreateJavaVM, until the interpreter has been described. */
static __thread const struct pp_elf *starting_jvm;

static void method_unload(pp_jvmti *env, void *method, const void *code)
{
	(void)env, (void)method;
	pp_code_describe(
		&(struct pp_record){ .type = PP_RECORD_CODE_UNLOAD, .code.avma = (uintptr_t)code });
}

static void code_generated(pp_jvmti *env, const char *name, const void *code, int32_t size)
{
	bool is_stub = strcmp(name, "Interpreter") != 0;

	(void)env;
	if (size > 0)
		pp_code_describe(&(struct pp_record){
			.type = PP_RECORD_CODE_LOAD,
			.code = { .avma = (uintptr_t)code,
				  .size = size,
				  .runtime = PP_RUNTIME_HOTSPOT,
				  .flags = PP_CODE_TIME_IS_LATE | (is_stub ? PP_CODE_IS_STUB : 0),
				  .name = pp_text_bytes(name),
				  .bytes = { code, size } },
		});
}

/* Methods that were compiled before now have had no event. */
static void vm_init(pp_jvmti *env, void *jni, void *thread)
{
	(void)jni, (void)thread;
	pp_jvmti_enable(env, PP_JVMTI_METHOD_LOAD);
	pp_jvmti_repeat_events(env, PP_JVMTI_METHOD_LOAD);
}

static void listen_to(pp_jvmti *env)
{
	static void *const callbacks[] = {
		[0] = vm_init,
		[PP_JVMTI_THREAD_START - PP_JVMTI_VM_INIT] = pp_hotspot_thread_name,
		[PP_JVMTI_THREAD_END - PP_JVMTI_VM_INIT] = pp_hotspot_thread_name,
		[PP_JVMTI_METHOD_LOAD - PP_JVMTI_VM_INIT] = pp_hotspot_method_load,
		[PP_JVMTI_METHOD_UNLOAD - PP_JVMTI_VM_INIT] = method_unload,
		[PP_JVMTI_CODE_GENERATED - PP_JVMTI_VM_INIT] = code_generated,
		[PP_JVMTI_COLLECTION_START - PP_JVMTI_VM_INIT] = pp_hotspot_pause_start,
		[PP_JVMTI_COLLECTION_FINISH - PP_JVMTI_VM_INIT] = pp_hotspot_pause_finish,
	};

	pp_jvmti_ask_for(env, PP_JVMTI_CAN_GET_SOURCE_FILES);
	pp_jvmti_ask_for(env, PP_JVMTI_CAN_GET_LINES);
	pp_jvmti_set_callbacks(env, callbacks, sizeof(callbacks));
	pp_jvmti_enable(env, PP_JVMTI_CODE_GENERATED);
	pp_jvmti_enable(env, PP_JVMTI_THREAD_START);
	pp_jvmti_enable(env, PP_JVMTI_THREAD_END);
	if (pp_jvmti_ask_for(env, PP_JVMTI_CAN_SEE_COMPILATIONS)) {
		pp_jvmti_enable(env, PP_JVMTI_VM_INIT);
		pp_jvmti_enable(env, PP_JVMTI_METHOD_UNLOAD);
	}
	pp_hotspot_gc_listen(env);
}

/* False if that was done before, or cannot be. */
static bool take_env(pp_jvmti *vm)
{
	char *version = NULL;

	if (own_env || !pp_is_active() || pp_jvmti_get(vm, &own_env, PP_JVMTI_VERSION) != 0)
		return false;
	pp_jvmti_property(own_env, "java.vm.version", &version);
	pp_runtime_announce(PP_RUNTIME_HOTSPOT, true, version ?: "");
	pp_jvmti_free(own_env, version);
	listen_to(own_env);
	return true;
}

PP_EXPORT int32_t Agent_OnLoad(pp_jvmti *vm, char *options, void *reserved);

/* For a user who gives the library to -agentpath. Any result but 0 would end the JVM. */
int32_t Agent_OnLoad(pp_jvmti *vm, char *options, void *reserved)
{
	(void)options, (void)reserved;
	take_env(vm);
	return 0;
}

/*
 * Make frame pointers this JVM's default, so that compiled frames can be walked. It reads its
 * options afterwards, so the user's still win. False if it is to be left alone.
 */
static bool prepare_vm(struct pp_memory *memory, struct pp_elf *jvm_ret)
{
	struct pp_loaded_object object;
	bool is_elf = pp_loader_find((uintptr_t)real_create_vm, &object) &&
		      pp_elf_open(memory, object.start_avma, jvm_ret);
	const char *release = is_elf ? pp_vm_release(jvm_ret) : NULL;
	bool *keeps_frame_pointer = release ? pp_vm_flag(jvm_ret, "PreserveFramePointer") : NULL;

	if (!keeps_frame_pointer) {
		pp_note("This JVM is not a HotSpot that preprof knows, so it was left alone and "
			"its "
			"methods have no names",
			0);
		return false;
	}
	if (!pp_runtime_may_be_asked(PP_RUNTIME_HOTSPOT, release))
		return false;
	*keeps_frame_pointer = true;
	return true;
}

static int32_t create_vm(pp_jvmti **vm_ret, void **jni_ret, void *arguments)
{
	struct pp_memory memory = { .target = &pp_own_memory };
	struct pp_elf jvm;
	bool is_asked = !own_env && pp_is_active() && prepare_vm(&memory, &jvm);

	starting_jvm = is_asked ? &jvm : NULL;
	int32_t result = real_create_vm(vm_ret, jni_ret, arguments);

	starting_jvm = NULL;
	if (result == 0 && is_asked && take_env(*vm_ret)) {
		pp_jvmti_repeat_events(own_env, PP_JVMTI_CODE_GENERATED);
		vm_init(own_env, NULL, NULL);
	}
	return result;
}

/*
 * Java code runs before JNI_CreateJavaVM returns, an agent's for seconds, and its stacks are whole
 * only if the unwinder knows the interpreter. The JVM looks up its first native method before that.
 */
static void describe_interpreter(void)
{
	struct pp_extent code = pp_vm_interpreter(starting_jvm);

	if (code.size == 0)
		return;
	starting_jvm = NULL;
	code_generated(NULL, "Interpreter", (const void *)code.avma, (int32_t)code.size);
}

/* A process has room for one JVM, so another library's function of this name is left alone. */
static void *symbol_found(const char *name, void *address)
{
	if (starting_jvm && pp_after(name, "Java_"))
		describe_interpreter();
	if (strcmp(name, "JNI_CreateJavaVM") != 0 || !pp_runtime_is_wanted(PP_RUNTIME_HOTSPOT))
		return address;
	if (!real_create_vm)
		real_create_vm = address;
	return address == real_create_vm ? (void *)create_vm : address;
}

static void started(void)
{
	if (JNI_CreateJavaVM && symbol_found("JNI_CreateJavaVM", JNI_CreateJavaVM) == create_vm)
		pp_imports_redirect(NULL, "JNI_CreateJavaVM", create_vm);
}

const struct pp_component pp_component_hotspot = { .started = started,
						   .symbol_found = symbol_found };
