/*
 * A plugin, with -DPAD, whose frame only its unwind table explains; and a program that runs two
 * builds of it from one path, so at one address.
 */
#include "../../hosts/host.h"

#ifdef PAD
#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)

static FRAME __attribute__((used)) void work(void)
{
	if (getenv("WAIT"))
		poll(NULL, 0, 500);
	else
		BURN(300);
}

/* clang-format off */
__asm__(".pushsection .text\n"
	".globl padded\n"
	".type padded, @function\n"
	"padded: .cfi_startproc\n"
#ifdef __aarch64__
	"	mov x9, " TEXT_OF(PAD) " + 8\n"
	"	sub sp, sp, x9\n"
	"	.cfi_def_cfa_offset " TEXT_OF(PAD) " + 8\n"
	"	str x30, [sp, " TEXT_OF(PAD) "]\n"
	"	.cfi_offset x30, -8\n"
	"	bl work\n"
	"	mov x9, " TEXT_OF(PAD) "\n"
	"	ldr x30, [sp, x9]\n"
	"	.cfi_restore x30\n"
	"	add x9, x9, 8\n"
	"	add sp, sp, x9\n"
	"	.cfi_def_cfa_offset 0\n"
	"	mov w0, 0\n"
#else
	"	sub $" TEXT_OF(PAD) ", %rsp\n"
	"	.cfi_adjust_cfa_offset " TEXT_OF(PAD) "\n"
	"	call work\n"
	"	mov $" TEXT_OF(PAD) ", %eax\n"
	"	add %rax, %rsp\n"
	"	.cfi_def_cfa_offset 8\n"
	"	xor %eax, %eax\n"
#endif
	"	ret\n"
	".cfi_endproc\n"
	".size padded, . - padded\n"
	".popsection");
/* clang-format on */
#else
INLINE void run(const char *build)
{
	REQUIRE(rename(build, "plugin.so") == 0);
	void *plugin = dlopen("./plugin.so", RTLD_NOW);

	REQUIRE(plugin);
	((void (*)(void))dlsym(plugin, "padded"))();
	dlclose(plugin);
}

FRAME void first(void)
{
	run("24.so");
}

FRAME void second(void)
{
	run("104.so");
}

int main(void)
{
	first();
	second();
	return 0;
}
#endif
