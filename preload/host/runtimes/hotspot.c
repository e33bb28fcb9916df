/*
 * HotSpot, for which this library is a JVMTI agent. A JVM that cannot find its agent refuses to
 * start, so the option is set only in a process that has a JVM, and only until that has read it.
 * Context: the constructor, and the JVM's callbacks on the program's threads.
 */
#include <string.h>

#include "preload/host/libc/env.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/code.h"
#include "preload/host/runtimes/hotspot_method.h"
#include "preload/host/runtimes/jvmti.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

#define VARIABLE "JAVA_TOOL_OPTIONS"
/* Ours come first, so that the user's win. The quotes let the path have spaces. */
#define OPTIONS_START "-XX:+PreserveFramePointer \"-agentpath:"

/* The launcher loads the JVM with dlopen; other programs link it. */
extern char JLI_Launch __attribute__((weak));
extern char JNI_CreateJavaVM __attribute__((weak));

/* The variable without our part, which is still there if the launcher has run itself again. */
static const char *users_options(void)
{
	const char *options = pp_env_get(VARIABLE) ?: "";
	const char *path = pp_after(options, OPTIONS_START);
	const char *after = path ? pp_after(path, pp_process.library_path) : NULL;

	return after && *after == '"' ? after + 1 + (after[1] == ' ') : options;
}

static void started(void)
{
	if ((!&JLI_Launch && !&JNI_CreateJavaVM) || !pp_runtime_is_wanted(PP_RUNTIME_HOTSPOT))
		return;
	const char *users = users_options();
	size_t size = sizeof(OPTIONS_START "\" ") + strlen(pp_process.library_path) + strlen(users);
	char *options = pp_map(size);

	if (!options)
		return;
	pp_format(options, size, OPTIONS_START "%s\"%s%s", pp_process.library_path,
		  *users ? " " : "", users);
	// The JVM takes a path only up to '='.
	if (strpbrk(pp_process.library_path, "=\""))
		pp_note("The JVM cannot load an agent whose path has '=' or '\"' in it", 0);
	else
		pp_env_set(VARIABLE, options);
	pp_unmap(options, size);
}

static void restore_variable(void)
{
	const char *options = pp_env_get(VARIABLE), *users = users_options();

	if (!options || users == options)
		return;
	if (*users)
		pp_env_set(VARIABLE, users);
	else
		pp_env_unset(VARIABLE);
}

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

/* These two come on the VM thread, while the world is stopped. */
static uint64_t collection_start_ns;

static void collection_start(pp_jvmti *env)
{
	(void)env;
	collection_start_ns = pp_now_ns();
}

static void collection_finish(pp_jvmti *env)
{
	(void)env;
	if (pp_is_active())
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_COLLECTION,
			.collection = { .runtime = PP_RUNTIME_HOTSPOT,
					.start_ns = collection_start_ns,
					.tid = pp_sys(gettid),
					.type = PP_COLLECTION_BLOCKING },
		});
}

static bool ask_for(pp_jvmti *env, unsigned capability)
{
	return pp_jvmti_add_capabilities(env, (uint64_t[2]){ UINT64_C(1) << capability }) == 0;
}

static void listen_to(pp_jvmti *env)
{
	static void *const callbacks[] = {
		[0] = vm_init,
		[PP_JVMTI_METHOD_LOAD - PP_JVMTI_VM_INIT] = pp_hotspot_method_load,
		[PP_JVMTI_METHOD_UNLOAD - PP_JVMTI_VM_INIT] = method_unload,
		[PP_JVMTI_CODE_GENERATED - PP_JVMTI_VM_INIT] = code_generated,
		[PP_JVMTI_COLLECTION_START - PP_JVMTI_VM_INIT] = collection_start,
		[PP_JVMTI_COLLECTION_FINISH - PP_JVMTI_VM_INIT] = collection_finish,
	};

	ask_for(env, PP_JVMTI_CAN_GET_SOURCE_FILES);
	ask_for(env, PP_JVMTI_CAN_GET_LINES);
	pp_jvmti_set_callbacks(env, callbacks, sizeof(callbacks));
	pp_jvmti_enable(env, PP_JVMTI_CODE_GENERATED);
	if (ask_for(env, PP_JVMTI_CAN_SEE_COMPILATIONS)) {
		pp_jvmti_enable(env, PP_JVMTI_VM_INIT);
		pp_jvmti_enable(env, PP_JVMTI_METHOD_UNLOAD);
	}
	if ((pp_process.settings.events & PP_EVENTS_COLLECTIONS) &&
	    ask_for(env, PP_JVMTI_CAN_SEE_COLLECTIONS)) {
		pp_jvmti_enable(env, PP_JVMTI_COLLECTION_START);
		pp_jvmti_enable(env, PP_JVMTI_COLLECTION_FINISH);
	}
}

PP_EXPORT int32_t Agent_OnLoad(pp_jvmti *vm, char *options, void *reserved);

/* Any result but 0 would end the JVM. Tools pass a JVM's options on, so ours may come twice. */
int32_t Agent_OnLoad(pp_jvmti *vm, char *options, void *reserved)
{
	static pp_jvmti *env;
	char *version = NULL;

	(void)options, (void)reserved;
	if (env || !pp_is_active())
		return 0;
	restore_variable();
	if (pp_jvmti_get(vm, &env, PP_JVMTI_VERSION) != 0)
		return 0;
	pp_jvmti_property(env, "java.vm.version", &version);
	pp_runtime_announce(PP_RUNTIME_HOTSPOT, true, version ?: "");
	pp_jvmti_free(env, version);
	listen_to(env);
	return 0;
}

const struct pp_component pp_component_hotspot = { .started = started };
