// SPDX-License-Identifier: GPL-2.0-only
// C++ functions to probe: two overloads, one that is also inlined, and ten exceptions.
#include <stdexcept>

namespace app
{
volatile int sink;

struct Parser {
	// It does not use "this", so the compiler keeps only a copy with fewer arguments.
	__attribute__((noinline)) void parse(int number)
	{
		if (number % 10 == 0)
			throw std::runtime_error("a multiple of ten");
		sink = number;
	}

	__attribute__((noinline)) void parse(const char *text, int place)
	{
		sink = text[place];
	}
};

void tiny(int number)
{
	sink = number;
}
} // namespace app

int main(int argc, char **argv)
{
	app::Parser parser;

	for (int i = 0; i < 100; i++) {
		try {
			parser.parse(i + argc);
		} catch (const std::exception &) {
			parser.parse(argv[0], argc);
		}
	}
	app::tiny(argc);
}
