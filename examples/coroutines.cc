/*
 * C++20 coroutines that move between the threads of a pool, and whose profile says who awaits them.
 *
 *	c++ -std=c++20 -O2 -g -pthread coroutines.cc -o coroutines
 *	preprof record -- ./coroutines
 *	preprof report --tree
 *	preprof report --tree --physical
 *
 * `checkout` and `browse` both await `query`, three times for every one. Only the pool and the
 * coroutine type know of preprof.
 */
#include <preprof.h>

#include <atomic>
#include <condition_variable>
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <latch>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

class Pool
{
      public:
	explicit Pool(int size)
	{
		for (int i = 0; i < size; i++)
			threads.emplace_back([this](const std::stop_token &stop) { work(stop); });
	}

	void post(std::coroutine_handle<> coroutine, preprof_task task)
	{
		std::lock_guard guard(mutex);

		jobs.emplace_back(coroutine, task);
		ready.notify_one();
	}

	// `co_await pool` goes on, as the same task, on whichever thread is free.
	bool await_ready() const noexcept
	{
		return false;
	}
	void await_suspend(std::coroutine_handle<> coroutine)
	{
		post(coroutine, preprof_task_current());
	}
	void await_resume() const noexcept
	{
	}

      private:
	void work(const std::stop_token &stop)
	{
		std::unique_lock lock(mutex);

		while (ready.wait(lock, stop, [this] { return !jobs.empty(); })) {
			auto [coroutine, task] = jobs.front();

			jobs.pop_front();
			lock.unlock();
			preprof_task_resume(task);
			coroutine.resume();
			preprof_task_suspend();
			lock.lock();
		}
	}

	std::mutex mutex;
	std::condition_variable_any ready;
	std::deque<std::pair<std::coroutine_handle<>, preprof_task>> jobs;
	std::vector<std::jthread> threads;
};

// A coroutine that starts when it is awaited or posted, and frees itself when it ends.
struct [[nodiscard]] Coroutine {
	struct promise_type;
	using Handle = std::coroutine_handle<promise_type>;

	// Control passes straight back to the parent, so the task has to be switched too.
	struct Finish : std::suspend_always {
		std::coroutine_handle<> await_suspend(Handle self) const noexcept
		{
			std::coroutine_handle<> parent = self.promise().parent;
			preprof_task task = preprof_task_current();

			preprof_task_switch(self.promise().parent_task);
			preprof_task_complete(task);
			self.destroy();
			return parent;
		}
	};

	struct promise_type {
		std::coroutine_handle<> parent = std::noop_coroutine();
		preprof_task parent_task = 0;

		Coroutine get_return_object()
		{
			return { Handle::from_promise(*this) };
		}
		std::suspend_always initial_suspend() const noexcept
		{
			return {};
		}
		Finish final_suspend() const noexcept
		{
			return {};
		}
		void return_void() const noexcept
		{
		}
		void unhandled_exception() const noexcept
		{
			std::abort();
		}
	};

	Handle handle;
};

// `co_await Call("name", function())` runs a coroutine as a child of the current task.
struct Call : std::suspend_always {
	Call(const char *name, Coroutine child) : name(name), child(child.handle)
	{
	}

	std::coroutine_handle<> await_suspend(std::coroutine_handle<> parent) const noexcept
	{
		child.promise().parent = parent;
		child.promise().parent_task = preprof_task_current();
		preprof_task_switch(preprof_task_create(name, preprof_task_current()));
		return child;
	}

	const char *name;
	Coroutine::Handle child;
};

static std::atomic<uint64_t> total;

[[gnu::noinline]] static uint64_t scan_rows(uint64_t value)
{
	for (uint64_t i = 0; i < 200000; i++)
		value = (value ^ i) * 0x100000001b3;
	return value;
}

static Coroutine query(Pool &pool, uint64_t key)
{
	co_await pool;
	total += scan_rows(key);
}

static Coroutine reserve_stock(Pool &pool, uint64_t key)
{
	for (uint64_t item = 0; item < 3; item++)
		co_await Call("query", query(pool, key + item));
}

static Coroutine checkout(Pool &pool, uint64_t key, std::latch &done)
{
	co_await Call("reserve_stock", reserve_stock(pool, key));
	done.count_down();
}

static Coroutine browse(Pool &pool, uint64_t key, std::latch &done)
{
	co_await Call("query", query(pool, key));
	done.count_down();
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1000;
	std::latch done(2 * rounds);
	Pool pool(3);

	for (long i = 0; i < rounds; i++) {
		pool.post(checkout(pool, i, done).handle, preprof_task_create("checkout", 0));
		pool.post(browse(pool, i, done).handle, preprof_task_create("browse", 0));
	}
	done.wait();
	std::printf("%016llx\n", static_cast<unsigned long long>(total.load()));
}
