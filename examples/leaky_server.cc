// A server with a leak, for docs/heap.md. A worker thread answers each line of its input.
#include <cstdio>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

struct Session {
	std::vector<char> buffer;
};

static std::map<std::string, Session *> sessions;

static Session *open_session(const std::string &client)
{
	Session *session = sessions[client] = new Session;

	session->buffer.resize(8192);
	return session;
}

static void answer(const std::string &client)
{
	Session *session = open_session(client);
	std::string reply(20000, '.');
	bool is_refused = client.back() == '7';

	sessions.erase(client);
	if (is_refused)
		return; // the session is forgotten, but not deleted
	std::printf("%s: %zu bytes\n", client.c_str(), reply.size());
	delete session;
}

int main()
{
	std::thread([] {
		for (std::string client; std::getline(std::cin, client);)
			answer(client);
	}).join();
}
