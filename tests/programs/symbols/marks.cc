// Prints addresses inside itself whose frames are known.
#include "mark.h"

#define ALWAYS __attribute__((always_inline))

namespace
{
struct Hidden {
	ALWAYS static void work()
	{
		MARK("internal");
	}
};
} // namespace

namespace shop
{
template <typename T> struct Cart {
	ALWAYS void add(T)
	{
		MARK("method");
	}
	FRAME void total(T item, const char *)
	{
		add(item);
		Hidden::work();
	}
};

FRAME void visit()
{
	auto outer = []() FRAME {
		auto inner = []() ALWAYS { MARK("lambda"); };
		inner();
	};
	outer();
}
} // namespace shop

int main(int count, char **arguments)
{
	shop::Cart<int>().total(count, arguments[0]);
	shop::visit();
}
