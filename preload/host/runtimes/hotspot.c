/*
 * HotSpot, which gets no option: a JVM prints those that it finds in a variable, lists all of them
 * to the program, and will not write a class-data archive if one is an agent. JNI_CreateJavaVM is
 * wrapped instead, and a JVMTI environment is taken once it has returned.
 * Context: the constructor, and the program's threads.
 */
#include <string.h>

#include "interpreters/hotspot/tables.h"
#include "preload/host/libc/env.h"
#include "preload/host/libc/imports.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/libc/own_allocations.h"
#include "preload/host/requests/code.h"
#include "preload/host/runtimes/hotspot_gc.h"
#include "preload/host/runtimes/hotspot_method.h"
#include "preload/host/runtimes/hotspot_thread.h"
#include "preload/host/runtimes/hotspot_transitions.h"
#include "preload/host/runtimes/jvmti.h"
#include "preload/host/runtimes/versions.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

typedef int32_t create_vm_fn(pp_jvmti **vm_ret, void **jni_ret, void *arguments);

/* The launcher finds it with dlsym; other programs link it. */
create_vm_fn JNI_CreateJavaVM __attribute__((weak));
static create_vm_fn *_Atomic real_create_vm;

static pp_jvmti *own_env;

static void method_unload(pp_jvmti *env, void *method, const void *code)
{
	(void)env, (void)method;
	pp_code_describe(
		&(struct pp_record){ .type = PP_RECORD_CODE_UNLOAD, .code.avma = (uintptr_t)code });
}

static void code_generated(pp_jvmti *env, const char *name, const void *code, int32_t size)
{
	(void)env;
	if (size > 0)
		pp_code_describe(&(struct pp_record){
			.type = PP_RECORD_CODE_LOAD,
			.code = { .avma = (uintptr_t)code,
				  .size = size,
				  .runtime = PP_RUNTIME_HOTSPOT,
				  .flags = PP_CODE_TIME_IS_LATE | PP_CODE_IS_STUB,
				  .name = pp_text_bytes(name),
				  .bytes = { code, size } },
		});
}

/* Methods that were compiled before now have had no event. */
static void vm_init(pp_jvmti *env, void *jni, void *thread)
{
	PP_OWN_ALLOCATIONS;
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
	PP_OWN_ALLOCATIONS;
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

/* False if it is to be left alone. */
static bool is_known(const struct pp_elf *jvm)
{
	char release[64] = "";

	if (jvm)
		pp_vm_release(jvm, release, sizeof(release));
	if (release[0])
		return pp_runtime_may_be_asked(PP_RUNTIME_HOTSPOT, release);
	pp_note("This JVM is not a HotSpot that preprof knows, so it was left alone and its "
		"methods have no names",
		0);
	return false;
}

/* perf's own walks need them. The JVM reads its options afterwards, so the user's still win. */
static void keep_frame_pointers(const struct pp_elf *jvm)
{
	bool *flag = (bool *)pp_vm_flag(jvm, "PreserveFramePointer");

	if (flag)
		*flag = true;
}

static void listen_to_new_vm(pp_jvmti *vm, const struct pp_elf *jvm)
{
	PP_OWN_ALLOCATIONS;
	struct pp_transition_suspects suspects = pp_transitions_suspect(jvm);

	if (!take_env(vm))
		return;
	pp_jvmti_repeat_events(own_env, PP_JVMTI_CODE_GENERATED);
	vm_init(own_env, NULL, NULL);
	pp_transitions_silence(&suspects);
}

static int32_t create_vm(pp_jvmti **vm_ret, void **jni_ret, void *arguments)
{
	struct pp_target target = pp_modules_target();
	struct pp_memory memory = { .target = &target };
	struct pp_object object;
	struct pp_own_scan scan;
	struct pp_elf jvm;

	if (own_env || !pp_is_active())
		return real_create_vm(vm_ret, jni_ret, arguments);
	target.context = pp_own_scan_begin(&scan);
	/* This also tells the reader of the object, which no walk out of Java code could reach. */
	bool is_elf = target.find_object(target.context, (uintptr_t)real_create_vm, &object) &&
		      pp_elf_open(&memory, object.image.base_avma, &jvm);
	bool is_asked = is_known(is_elf ? &jvm : NULL);

	if (is_asked && pp_env_is_only_for_perf())
		keep_frame_pointers(&jvm);
	int32_t result = real_create_vm(vm_ret, jni_ret, arguments);

	if (result == 0 && is_asked)
		listen_to_new_vm(*vm_ret, &jvm);
	return result;
}

/* A process has room for one JVM, so another library's function of this name is left alone. */
static void *symbol_found(const char *name, void *address)
{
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
