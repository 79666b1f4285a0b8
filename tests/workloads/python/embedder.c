// SPDX-License-Identifier: GPL-2.0-only
/* Loads libpython with dlopen(), and runs a script with it. Usage: embedder LIBRARY SCRIPT ARG... */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
	int (*python_main)(int argc, char **argv);

	if (!library) {
		fprintf(stderr, "embedder: cannot load the library\n");
		return 1;
	}
	python_main = dlsym(library, "Py_BytesMain");
	return python_main(argc - 1, argv + 1);
}
