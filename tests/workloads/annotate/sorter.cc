// SPDX-License-Identifier: GPL-2.0-only
// A function whose time is in the library's templates, inlined.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

extern "C" __attribute__((noinline)) long hot(std::vector<int> &values, long rounds)
{
	long sum = 0;

	for (long round = 0; round < rounds; round++) {
		std::transform(values.begin(), values.end(), values.begin(),
			       [](int value) { return (value * 31 + 7) % 1009; });
		sum += *std::max_element(values.begin(), values.end());
	}
	return sum;
}

int main(int argc, char **argv)
{
	std::vector<int> values(50);

	std::iota(values.begin(), values.end(), argc);
	return !hot(values, atol(argv[1]));
}
