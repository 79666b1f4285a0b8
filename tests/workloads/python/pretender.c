// SPDX-License-Identifier: GPL-2.0-only
/* Has the symbols and the structs of CPython 3.12, with the fault that its argument names. */
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#ifndef VERSION
#define VERSION 0x030c00f0
#endif

#define WILD 0x123456789000
#define NR_FRAMES 3000

/* These are arrays of words, and AT() takes an offset in bytes. */
#define AT(object, offset) ((object)[(offset) / 8])

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): CPython's names */
uintptr_t _PyRuntime[64], PyCode_Type[64], Py_Version = VERSION;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static uintptr_t interpreter[16], thread[32], code[32], name[1024], frames[NR_FRAMES][10];

static void make_code(void)
{
	AT(PyCode_Type, 24) = (uintptr_t) "code";
	AT(PyCode_Type, 32) = 192;
	AT(name, 16) = strlen("pretended");
	AT(name, 32) = 0x64;
	memset(&AT(name, 40), 'x', sizeof(name) - 40);
	memcpy(&AT(name, 40), "pretended", AT(name, 16));
	AT(code, 0) = 1;
	AT(code, 8) = (uintptr_t)PyCode_Type;
	AT(code, 112) = (uintptr_t)name;
	AT(code, 128) = (uintptr_t)name;
	AT(code, 136) = (uintptr_t)name;
}

static void make_thread(uintptr_t *cframe, uintptr_t *entry, int count)
{
	pthread_key_t key;

	for (int i = 0; i < count; i++) {
		AT(frames[i], 0) = (uintptr_t)code;
		AT(frames[i], 8) = (uintptr_t)(i + 1 < count ? frames[i + 1] : entry);
	}
	((char *)entry)[70] = 3;
	AT(cframe, 0) = (uintptr_t)frames[0];
	AT(thread, 56) = (uintptr_t)cframe;
	AT(thread, 136) = (uintptr_t)pthread_self();
	pthread_key_create(&key, NULL);
	pthread_setspecific(key, thread);
	AT(interpreter, 72) = (uintptr_t)thread;
}

int main(int argc, char **argv)
{
	const char *fault = argc > 1 ? argv[1] : "";
	uintptr_t cframe[2] = {}, entry[10] = {};

	make_code();
	make_thread(cframe, entry, strcmp(fault, "long") != 0 ? 3 : NR_FRAMES);
	if (!strcmp(fault, "cycle")) {
		AT(frames[2], 8) = (uintptr_t)frames[0];
		AT(thread, 8) = (uintptr_t)thread;
		AT(interpreter, 0) = (uintptr_t)interpreter;
	} else if (!strcmp(fault, "wild-frame")) {
		AT(frames[1], 8) = WILD;
	} else if (!strcmp(fault, "wild-code")) {
		AT(frames[1], 0) = WILD;
	} else if (!strcmp(fault, "gigabyte")) {
		AT(name, 16) = 1 << 30;
	} else if (!strcmp(fault, "no-type")) {
		AT(PyCode_Type, 24) = WILD;
	}
	AT(_PyRuntime, 40) = (uintptr_t)interpreter;
	while (clock() < CLOCKS_PER_SEC / 5) {
		for (volatile int i = 0; i < 100000; i++)
			;
	}
	AT(thread, 56) = 0;
	return 0;
}
