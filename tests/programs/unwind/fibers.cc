/* Work on a fiber of Boost.Context, and on a stack that starts with a function that aborts. */
#include "../../hosts/host.h"

#include <boost/context/fiber.hpp>

using boost::context::fiber;

FRAME void on_boost()
{
	BURN(100);
}

FRAME void on_own_stack()
{
	BURN(100);
	_exit(0);
}

FRAME void has_returned()
{
	abort();
}

int main()
{
	alignas(16) static void (*stack[1 << 13])();

	fiber([](fiber &&back) {
		on_boost();
		return std::move(back);
	}).resume();
#ifdef __aarch64__
	__asm__ volatile("mov sp, %0; mov x29, 0; mov x30, %2; br %1"
			 :
			 : "r"(std::end(stack)), "r"(on_own_stack), "r"(has_returned)
			 : "x30", "memory");
#else
	void (**top)() = std::end(stack) - 1;

	*top = has_returned;
	__asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(top), "r"(on_own_stack) : "memory");
#endif
}
