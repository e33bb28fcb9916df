// Uses CPU time under names that need demangling.
#include <ctime>

namespace shop
{
template <class Item> struct Cart {
	static inline __attribute__((always_inline)) void add()
	{
		for (long turn = 0; turn < 1000000; turn++)
			__asm__ volatile("");
	}

	__attribute__((noinline)) void total(Item limit) const
	{
		while (std::clock() < limit)
			add();
	}
};
} // namespace shop

int main()
{
	shop::Cart<long>().total(CLOCKS_PER_SEC / 5);
}
