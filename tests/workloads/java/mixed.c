// SPDX-License-Identifier: GPL-2.0-only
/* The native method of Mixed.java. It declares the little of jni.h that it needs. */
#define GET_STATIC_METHOD_ID 113
#define CALL_STATIC_VOID_METHOD 141

typedef void *(*get_method_fn)(void ***env, void *class, const char *name, const char *signature);
typedef void (*call_method_fn)(void ***env, void *class, void *method, ...);

void Java_Mixed_inC(void ***env, void *class);

static __attribute__((noinline)) void spin_in_c(void)
{
	for (volatile int i = 0; i < 300000; i++)
		;
}

void Java_Mixed_inC(void ***env, void *class)
{
	void *method =
		((get_method_fn)(*env)[GET_STATIC_METHOD_ID])(env, class, "calledFromC", "()V");

	((call_method_fn)(*env)[CALL_STATIC_VOID_METHOD])(env, class, method);
	spin_in_c();
	__asm__ volatile("");
}
