/* Spends a fixed CPU time in each kind of function that `preprof annotate` must find. */
#include <ctime>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void churn(unsigned times)
{
	while (times-- > 0) // inlined twice
		sink += times;
}

template <class Work> static inline __attribute__((always_inline)) void for_a_while(Work work)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 12; clock() < end;)
		work();
}

namespace shapes
{
template <class Number> __attribute__((noipa)) Number area(Number side, unsigned times)
{
	churn(times);
	return side * side;
}
} // namespace shapes

static __attribute__((noipa, cold)) void complain()
{
	sink = 0;
}

static __attribute__((noipa)) void check(bool has_failed)
{
	if (has_failed) {
		complain();
		for (unsigned i = 0; i < 200000; i++) // in the cold part
			sink += i;
		complain();
	}
	sink = 1;
}

int main()
{
	for_a_while([] { shapes::area(2, 200000); });
	for_a_while([] { shapes::area(2.0, 200000); });
	for_a_while([] { check(true); });
	return 0;
}
