// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread's "current" state is null while it does not hold the GIL, which is when it waits. So the
 * walk starts from the state that PyGILState_GetThisThreadState() returns. Up to 3.14 that is the
 * value of a pthread key. In 3.15 both are _Thread_local, and each gets a head.
 */
#include "runtime/python/threads.h"
#include "runtime/thread_local.h"

#define FIRST_WITHOUT_KEY 15

/* Both lists may have a cycle. */
#define MAX_INTERPRETERS 64
#define MAX_THREADS 4096

#define MAX_THREADS_SEARCHED 4

/* The thread pointer is no further above the pthread_t than this. */
#define MAX_PTHREAD_SIZE 4096

bool python_threads_read(struct python_threads *threads, struct runtime_process *process,
			 const struct python_layout *layout)
{
	u64 link = runtime_symbol(process, "_PyRuntime") + layout->interpreters, interpreter;

	threads->list.count = 0;
	for (int i = 0;
	     i < MAX_INTERPRETERS && runtime_read_word(process, link, &interpreter) && interpreter;
	     i++) {
		struct python_thread thread;

		link = interpreter + layout->threads;
		while (threads->list.count < MAX_THREADS &&
		       runtime_read_word(process, link, &thread.state) && thread.state &&
		       runtime_read_word(process, thread.state + layout->thread_id,
					 &thread.pthread)) {
			if (!array_push(&threads->list, thread))
				return false;
			link = thread.state + PY_THREAD_NEXT;
		}
		link = interpreter + layout->next_interpreter;
	}
	return true;
}

static bool find_heads(struct runtime_process *process, const struct python_layout *layout,
		       const struct thread_local_value *known, struct tracecap_list_walk *walk)
{
	struct tracecap_list_head heads[TRACECAP_LIST_HEADS] = {};
	size_t count =
		layout->minor < FIRST_WITHOUT_KEY ?
			thread_local_find_key(process, known, heads) :
			thread_local_find_variables(process, known, heads, ARRAY_SIZE(heads));

	for (size_t i = 0; i < count; i++) {
		for (u32 step = 0; step < layout->to_frame.nr_steps; step++)
			heads[i].offsets[heads[i].nr_steps++] = layout->to_frame.offsets[step];
	}
	if (count)
		memcpy(walk->heads, heads, sizeof(heads));
	return count;
}

bool python_threads_find_heads(const struct python_threads *threads,
			       struct runtime_process *process, const struct python_layout *layout,
			       u64 thread_pointer, struct tracecap_list_walk *walk)
{
	unsigned int searched = 0;

	for (size_t i = threads->list.count; i-- && searched < MAX_THREADS_SEARCHED;) {
		const struct python_thread *thread = &threads->list.items[i];
		struct thread_local_value known = { thread_pointer, thread->pthread,
						    thread->state };

		if (process->arch->libc->pthread_is_thread_pointer)
			known.thread_pointer = thread->pthread;
		if (!known.pthread || known.thread_pointer - known.pthread > MAX_PTHREAD_SIZE)
			continue;
		if (find_heads(process, layout, &known, walk))
			return true;
		searched++;
	}
	return false;
}
