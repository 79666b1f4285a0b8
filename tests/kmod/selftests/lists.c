// SPDX-License-Identifier: GPL-2.0-only
/* The copy of a linked list that comes with a stack, compared with the list that the child made. */
#include "harness.h"

#define WALK_ID 7
#define LONG_LIST (2 * TRACECAP_MAX_LIST_NODES)
#define TAG 1

struct text {
	__u64 length, hash;
	char bytes[200];
};

/* A walk reads pointers of 64 bits on every machine. */
struct object {
	__u32 references, version;
	__u64 name;
};

struct node {
	__u64 object, value, next;
};

static struct text texts[4];
static struct object objects[4];
static struct node nodes[LONG_LIST];
static __thread __u64 unused_head, head;
static __u64 first;

static __s32 from_thread_pointer(const void *variable)
{
	return (const char *)variable - (const char *)__builtin_thread_pointer();
}

static struct tracecap_list_request list_request(pid_t pid)
{
	const __u8 version = offsetof(struct object, version);

	return (struct tracecap_list_request){
		REQUEST(struct tracecap_list_request),
		.pid = pid,
		.id = WALK_ID,
		.walk = {
			.heads = { { 2, { from_thread_pointer(&unused_head), 0 } },
				   { 2, { from_thread_pointer(&head), 0 } } },
			.node_size = sizeof(struct node),
			.next = offsetof(struct node, next),
			.words = { offsetof(struct node, object), offsetof(struct node, value) },
			.tag_mask = TAG,
			.object_size = sizeof(struct object),
			.fields = { version, version, version, version, version, version, version,
				    version },
			.nr_strings = 1,
			.strings = { { offsetof(struct object, name), offsetof(struct text, length),
				       offsetof(struct text, bytes) } },
		},
	};
}

/* The objects differ only in their counts of references, until a test changes them. */
static void make_list(size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		texts[i].length = sizeof(texts[i].bytes);
		objects[i] = (struct object){ .references = i, .name = (uintptr_t)&texts[i] };
	}
	for (size_t i = 0; i < length; i++)
		nodes[i] = (struct node){ (uintptr_t)&objects[i % ARRAY_SIZE(objects)] | TAG,
					  100 + i, i + 1 < length ? (uintptr_t)&nodes[i + 1] : 0 };
	first = (uintptr_t)nodes;
	head = (uintptr_t)&first;
}

struct copy {
	const struct tracecap_list *list;
	const struct tracecap_list_node *nodes;
	size_t count;
};

static struct copy copy_in(const struct record *record)
{
	const struct tracecap_segment *last;
	const struct tracecap_list *list;

	if (!record->stack.nr_segments)
		return (struct copy){};
	last = record->segments[record->stack.nr_segments - 1];
	if (last->flags != TRACECAP_SEGMENT_LIST)
		return (struct copy){};
	list = (const void *)(last + 1);
	return (struct copy){ list, (const void *)(list + 1),
			      (last->size - sizeof(*list)) / sizeof(struct tracecap_list_node) };
}

static pid_t start(struct reader *reader, struct tracecap_config config, void (*work)(void))
{
	pid_t child = child_prepare(work);
	struct tracecap_list_request list = list_request(child);

	reader_open(reader, config);
	must(!request(reader->fd, TRACECAP_IOC_SET_LIST, &list));
	reader_start(reader, child, true);
	child_resume(child);
	return child;
}

static void wait_for_user_stack(struct reader *reader, struct record *record)
{
	do
		reader_wait(reader, record);
	while (!record->stack.nr_regs || record->stack.flags & TRACECAP_STACK_SNAPSHOT_CUT);
}

/* In the kernel a new child may be in a copy-on-write fault, with a page of its list missing. */
static void wait_for_user_mode(struct reader *reader, struct record *record)
{
	do
		wait_for_user_stack(reader, record);
	while (record->stack.nr_kernel);
}

/* The copy of the list as it is now, from a sample of a child. */
static struct copy sample(void)
{
	static struct reader reader;
	struct record record;
	pid_t child = start(&reader, default_config(), spin);

	wait_for_user_mode(&reader, &record);
	reader_stop(&reader);
	child_kill(child);
	must(copy_in(&record).list);
	return copy_in(&record);
}

TEST(a_list_is_copied_from_the_first_head_that_leads_to_a_node)
{
	struct copy copy;

	make_list(5);
	copy = sample();
	EXPECT_EQ((uintptr_t)__builtin_thread_pointer(), copy.list->thread_pointer);
	EXPECT_EQ((uintptr_t)&first, copy.list->head);
	EXPECT_EQ(WALK_ID, copy.list->walk);
	EXPECT_EQ(TRACECAP_LIST_ENDED, copy.list->end);
	ASSERT_EQ(5, copy.count);
	for (size_t i = 0; i < copy.count; i++) {
		EXPECT_EQ((uintptr_t)&nodes[i], copy.nodes[i].address);
		EXPECT_EQ(nodes[i].object, copy.nodes[i].words[0]);
		EXPECT_EQ(100 + i, copy.nodes[i].words[1]);
	}
}

TEST(a_cookie_depends_on_the_fields_and_the_end_of_a_string_alone)
{
	struct copy copy;

	make_list(4);
	texts[1].bytes[0] = 'x';
	objects[2].version++;
	texts[3].bytes[texts[3].length - 1] = 'x';
	copy = sample();
	ASSERT_EQ(4, copy.count);
	EXPECT_NE(0, copy.nodes[0].cookie);
	EXPECT_EQ(copy.nodes[0].cookie, copy.nodes[1].cookie);
	EXPECT_NE(copy.nodes[0].cookie, copy.nodes[2].cookie);
	EXPECT_NE(copy.nodes[0].cookie, copy.nodes[3].cookie);
}

TEST(a_long_list_stops_at_the_limit)
{
	struct copy copy;

	make_list(LONG_LIST);
	copy = sample();
	EXPECT_EQ(TRACECAP_LIST_LIMIT, copy.list->end);
	EXPECT_EQ(TRACECAP_MAX_LIST_NODES, copy.count);
}

TEST(a_cycle_ends_the_walk)
{
	struct copy copy;

	make_list(10);
	nodes[9].next = (uintptr_t)&nodes[3];
	copy = sample();
	EXPECT_EQ(TRACECAP_LIST_CYCLE, copy.list->end);
	EXPECT_GT(30, copy.count);
}

TEST(a_pointer_into_the_kernel_ends_the_walk)
{
	struct copy copy;

	make_list(10);
	nodes[1].object = -4096;
	nodes[2].next = -4096;
	copy = sample();
	EXPECT_EQ(TRACECAP_LIST_FAULT, copy.list->end);
	ASSERT_EQ(3, copy.count);
	EXPECT_EQ(0, copy.nodes[1].cookie);
}

TEST(a_few_faults_end_the_walk)
{
	struct copy copy;

	make_list(LONG_LIST);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		texts[i].length = 1ULL << 45;
	copy = sample();
	EXPECT_EQ(TRACECAP_LIST_FAULT, copy.list->end);
	EXPECT_GT(16, copy.count);
}

static void fork_and_spin(void)
{
	child_resume(child_prepare(spin));
	pause();
}

TEST(a_child_inherits_the_list_until_it_is_taken_away)
{
	struct tracecap_list_request none = { REQUEST(none) };
	struct reader reader;
	struct record record;
	pid_t child;

	make_list(3);
	child = start(&reader, default_config(), fork_and_spin);
	do
		wait_for_user_mode(&reader, &record);
	while (record.header->pid == child);
	EXPECT_EQ(3, copy_in(&record).count);

	none.pid = record.header->pid;
	ASSERT_EQ(0, request(reader.fd, TRACECAP_IOC_SET_LIST, &none));
	do
		wait_for_user_mode(&reader, &record);
	while (copy_in(&record).list);
	EXPECT_EQ(none.pid, record.header->pid);
	child_kill(child);
}

static void nap(void)
{
	for (;;)
		usleep(1000);
}

TEST(the_stack_of_a_wait_has_the_list)
{
	struct reader reader;
	struct record record;
	pid_t child;

	make_list(3);
	child = start(&reader, sched_config(TRACECAP_WAIT_STACKS_ALL), nap);
	do
		wait_for_user_stack(&reader, &record);
	while (record.header->type != TRACECAP_RECORD_SWITCH);
	EXPECT_EQ(3, copy_in(&record).count);
	child_kill(child);
}

#define answer(change)                                                      \
	({                                                                  \
		struct tracecap_list_request list = list_request(getpid()); \
		change;                                                     \
		request(reader.fd, TRACECAP_IOC_SET_LIST, &list);           \
	})

TEST(a_walk_is_checked_and_its_id_keeps_its_meaning)
{
	struct reader reader;

	reader_open(&reader, default_config());
	EXPECT_EQ(EINVAL, answer(list.id = TRACECAP_MAX_LIST_WALKS + 1));
	EXPECT_EQ(EINVAL, answer(list.walk.heads[1].nr_steps = TRACECAP_LIST_STEPS + 1));
	EXPECT_EQ(EINVAL, answer(list.walk.next = list.walk.node_size));
	EXPECT_EQ(EINVAL, answer(list.walk.words[2] = 4));
	EXPECT_EQ(EINVAL, answer(list.walk.fields[7] = list.walk.object_size));
	EXPECT_EQ(EINVAL, answer(list.walk.nr_strings = TRACECAP_COOKIE_STRINGS + 1));
	EXPECT_EQ(EINVAL, answer(list.walk.strings[0].pointer = list.walk.object_size));
	EXPECT_EQ(EINVAL, answer(list.walk.strings[1].reserved = 1));
	EXPECT_EQ(ESRCH, answer(list.pid = 1 << 23));
	EXPECT_EQ(0, answer(list.id = WALK_ID));
	EXPECT_EQ(EEXIST, answer(list.walk.tag_mask = 0));
}

TEST_HARNESS_MAIN
