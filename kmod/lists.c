// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies of a linked list of the current thread, such as the frames of an interpreter.
 *
 * A walk holds no address, so all processes of one program share it, and a process needs only the
 * walk's id. As with the set of targets, every new process takes its parent's id, zero or not, and
 * nothing is done on exit. The id outlasts an exec, until the reader changes it.
 */
#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "arch.h"
#include "list_walk.h"
#include "lists.h"

/**
 * struct list_table - the walks of a session
 * @walks: by id; one whose node size is zero is not defined yet
 * @ids: by process id in the initial namespace
 */
struct list_table {
	struct tracecap_list_walk walks[TRACECAP_MAX_LIST_WALKS + 1];
	u8 ids[PID_MAX_LIMIT];
};

static __always_inline bool list_read_memory(struct list_cursor *cursor, void *to, __u64 size,
					     __u64 address)
{
	return address == (unsigned long)address && arch_read_user(to, address, size);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct list_table *table = data;

	if (!thread_group_leader(child))
		return;
	/* Pairs with the acquire in lists_write(), as the release in lists_set() does. */
	smp_store_release(&table->ids[child->tgid], READ_ONCE(table->ids[parent->tgid]));
}

static bool valid_offset(u8 offset, size_t width, u8 size)
{
	return IS_ALIGNED(offset, width) && offset + width <= size;
}

/* An offset beyond the bytes that were read would put the kernel's stack into a record. */
static bool valid_walk(const struct tracecap_list_walk *walk)
{
	bool valid = valid_offset(walk->next, sizeof(u64), walk->node_size) &&
		     walk->nr_strings <= TRACECAP_COOKIE_STRINGS;
	int i;

	for (i = 0; i < TRACECAP_LIST_HEADS; i++)
		valid &= walk->heads[i].nr_steps <= TRACECAP_LIST_STEPS;
	for (i = 0; i < TRACECAP_LIST_WORDS; i++)
		valid &= valid_offset(walk->words[i], sizeof(u64), walk->node_size);
	for (i = 0; i < TRACECAP_COOKIE_FIELDS; i++)
		valid &= valid_offset(walk->fields[i], sizeof(u32), walk->object_size);
	for (i = 0; i < TRACECAP_COOKIE_STRINGS; i++)
		valid &= !walk->strings[i].reserved &&
			 (i >= walk->nr_strings ||
			  valid_offset(walk->strings[i].pointer, sizeof(u64), walk->object_size));
	return valid;
}

static int create_table(struct lists *lists)
{
	struct list_table *table = kvzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	int err;

	if (!table)
		return -ENOMEM;
	err = probe_attach(&lists->fork, sched_process_fork, on_fork, table);
	if (err) {
		kvfree(table);
		return err;
	}
	/* Pairs with the acquire in lists_write(). */
	smp_store_release(&lists->table, table);
	return 0;
}

static int define_walk(struct list_table *table, u32 id, const struct tracecap_list_walk *walk)
{
	if (!table->walks[id].node_size)
		table->walks[id] = *walk;
	return memcmp(&table->walks[id], walk, sizeof(*walk)) ? -EEXIST : 0;
}

int lists_set(struct lists *lists, struct pid_namespace *ns,
	      const struct tracecap_list_request *request)
{
	struct task_struct *task;
	int err = 0;

	/* A walk can lead to any memory of any target. With CAP_BPF a program could read it too. */
	if (!capable(CAP_SYS_PTRACE) && !bpf_capable())
		return -EPERM;
	if (request->id > TRACECAP_MAX_LIST_WALKS || (request->id && !valid_walk(&request->walk)))
		return -EINVAL;
	if (!lists->table)
		err = create_table(lists);
	if (!err && request->id)
		err = define_walk(lists->table, request->id, &request->walk);
	if (err)
		return err;

	rcu_read_lock();
	task = pid_task(find_pid_ns(request->pid, ns), PIDTYPE_PID);
	if (task) {
		/* Pairs with the acquire in lists_write(): the walk is defined before its id. */
		smp_store_release(&lists->table->ids[task->tgid], request->id);
	}
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

void lists_detach(struct lists *lists)
{
	probe_detach(&lists->fork);
}

void lists_destroy(struct lists *lists)
{
	kvfree(lists->table);
}

/* The place of the next @size bytes, or NULL if they would leave less than @keep_free. */
static void *next_place(const struct ring_space *space, size_t size, size_t keep_free)
{
	return space_left(space) >= keep_free + size ? space->pos : NULL;
}

static void write_list(const struct tracecap_list_walk *walk, struct tracecap_list *list,
		       struct ring_space *space, size_t keep_free)
{
	const size_t node_size = sizeof(struct tracecap_list_node);
	struct list_cursor cursor;
	u32 i;

	for (i = 0; i < TRACECAP_LIST_HEADS && !list->head; i++)
		list->head = list_begin(&cursor, &walk->heads[i], list->thread_pointer);
	for (i = 0; list_next(&cursor, walk, i, next_place(space, node_size, keep_free)); i++)
		space_take(space, node_size);
	list->end = cursor.end;
}

/**
 * lists_write() - append the segment of the current thread's list, if its process has one
 * @lists: those of the session
 * @space: the record so far
 * @keep_free: bytes of the ring that the segment must leave free
 *
 * Context: Any, NMI included, with preemption off.
 * Return: whether a segment was appended.
 */
bool lists_write(const struct lists *lists, struct ring_space *space, size_t keep_free)
{
	/* Pairs with the release in create_table(). */
	const struct list_table *table = smp_load_acquire(&lists->table);
	/* Pairs with the release in lists_set(). */
	u8 id = table ? smp_load_acquire(&table->ids[current->tgid]) : 0;
	unsigned long thread_pointer = id ? arch_thread_pointer() : 0;
	struct tracecap_segment *segment;
	struct tracecap_list *list;

	if (!thread_pointer || !next_place(space, sizeof(*segment) + sizeof(*list), keep_free))
		return false;
	segment = space_take(space, sizeof(*segment));
	list = space_take(space, sizeof(*list));
	*list = (struct tracecap_list){ .thread_pointer = thread_pointer, .walk = id };
	write_list(&table->walks[id], list, space, keep_free);
	*segment = (struct tracecap_segment){ 0, space->pos - (void *)list, TRACECAP_SEGMENT_LIST };
	return true;
}
