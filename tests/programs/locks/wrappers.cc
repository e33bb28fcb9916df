// C++'s locks, each with one waiter, while the holder sleeps.
#include "host.h"
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace shop
{
struct Till {
	long sales;
	std::mutex drawer;
	std::shared_mutex prices;
} till;
} // namespace shop

static std::atomic<int> started;

FRAME void sell()
{
	started++;
	std::lock_guard<std::mutex> guard(shop::till.drawer);
	shop::till.sales++;
}

FRAME void quote()
{
	started++;
	std::shared_lock<std::shared_mutex> guard(shop::till.prices);
}

FRAME void count_money()
{
	while (started < 2)
		usleep(1000);
	usleep(500000);
}

int main()
{
	shop::till.drawer.lock();
	shop::till.prices.lock();
	std::thread seller(sell), quoter(quote);
	count_money();
	shop::till.prices.unlock();
	shop::till.drawer.unlock();
	seller.join();
	quoter.join();
}
