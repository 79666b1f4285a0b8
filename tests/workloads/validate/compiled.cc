// SPDX-License-Identifier: GPL-2.0-only
/* The shapes of control flow and of frames that compilers make. None of it is to be run. */
void use(void *);
long call(long, long = 0, long = 0, long = 0, long = 0, long = 0, long = 0, long = 0, long = 0);
[[noreturn]] void die(long);
[[gnu::cold]] void warn(long);

struct Guard {
	~Guard();
};

long jump_table(long a, long b)
{
	switch (call(a)) {
	case 0:
		return call(a, b) + 1;
	case 1:
		return call(b);
	case 2:
		die(b);
	case 3:
		return call(b, a) * a;
	case 4:
		return a - b;
	case 5:
		return call(a, a, b) ^ b;
	default:
		__builtin_unreachable();
	}
}

long cold_part(long a, long b)
{
	if (call(a) < 0) {
		warn(b);
		warn(a);
	}
	return call(b) + a;
}

long landing_pads(long a)
{
	Guard guard;

	try {
		return call(a, 1, 2, 3, 4, 5, 6, 7, 8);
	} catch (int error) {
		return call(error) + a;
	}
}

long variable_frame(long size)
{
	char *buffer = (char *)__builtin_alloca(size);

	use(buffer);
	return buffer[0];
}

long realigned(long a)
{
	alignas(128) char buffer[256];

	use(buffer);
	return buffer[a];
}

long stack_probes(long a)
{
	char buffer[200000];

	use(buffer);
	return buffer[a];
}
