// SPDX-License-Identifier: GPL-2.0-only
/* The cache of kallsyms gives what was stored in it, or nothing. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "image/kernel/kallsyms_cache.h"

#include <kselftest_harness.h>

#define ANCHOR 0xffffffff81000000

static const char text[] = "ffffffff81000000 t first\n"
			   "ffffffff81000200 T second\n"
			   "ffffffff81000400 T _etext\n"
			   "ffffffffa0000000 t init\t[module]\n";

static int store(const char *lines, u64 anchor)
{
	FILE *file = fmemopen((char *)lines, strlen(lines), "r");
	struct kallsyms kallsyms = {};
	int ret = kallsyms_parse(&kallsyms, file) ?: kallsyms_cache_store(&kallsyms, anchor);

	fclose(file);
	kallsyms_clear(&kallsyms);
	return ret;
}

static size_t count_cached(u64 anchor)
{
	struct kallsyms kallsyms = {};
	size_t count;

	kallsyms_cache_load(&kallsyms, anchor);
	count = kallsyms.symbols.count;
	kallsyms_clear(&kallsyms);
	return count;
}

FIXTURE(cache)
{
	char directory[32];
	char path[64];
};

FIXTURE_SETUP(cache)
{
	snprintf(self->directory, sizeof(self->directory), "/tmp/kallsyms-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	snprintf(self->path, sizeof(self->path), "%s/kallsyms", self->directory);
	setenv("TRACEDEC_BUILDID_DIR", self->directory, 1);
	ASSERT_EQ(0, store(text, ANCHOR));
}

FIXTURE_TEARDOWN(cache)
{
	unlink(self->path);
	rmdir(self->directory);
}

TEST_F(cache, it_holds_the_kernels_own_functions_and_no_module)
{
	struct kallsyms kallsyms = {};

	ASSERT_EQ(1, kallsyms_cache_load(&kallsyms, ANCHOR));
	EXPECT_STREQ("first", kallsyms_find(&kallsyms, ANCHOR + 0x1ff)->name);
	EXPECT_STREQ("second", kallsyms_find(&kallsyms, ANCHOR + 0x200)->name);
	EXPECT_EQ(NULL, kallsyms_find(&kallsyms, ANCHOR + 0x400));
	EXPECT_EQ(NULL, kallsyms_find(&kallsyms, 0xffffffffa0000000));
	kallsyms_clear(&kallsyms);
}

TEST_F(cache, a_kernel_that_has_moved_or_hides_its_addresses_gets_nothing)
{
	EXPECT_EQ(0, count_cached(ANCHOR + 0x200000));
	EXPECT_EQ(0, count_cached(0));
}

TEST_F(cache, the_file_is_private_and_is_refused_otherwise)
{
	struct stat st;

	ASSERT_EQ(0, stat(self->path, &st));
	EXPECT_EQ(0600, st.st_mode & 0777);
	ASSERT_EQ(0, chmod(self->path, 0620));
	EXPECT_EQ(0, count_cached(ANCHOR));
}

TEST_F(cache, a_change_of_any_byte_and_any_cut_is_noticed)
{
	int fd = open(self->path, O_RDWR);
	off_t size = lseek(fd, 0, SEEK_END);
	u8 byte;

	for (off_t at = 0; at < size; at++) {
		ASSERT_EQ(1, pread(fd, &byte, 1, at));
		ASSERT_EQ(1, pwrite(fd, &(u8){ byte ^ 1 }, 1, at));
		EXPECT_EQ(0, count_cached(ANCHOR));
		ASSERT_EQ(1, pwrite(fd, &byte, 1, at));
	}
	EXPECT_EQ(3, count_cached(ANCHOR));
	while (size--) {
		ASSERT_EQ(0, ftruncate(fd, size));
		EXPECT_EQ(0, count_cached(ANCHOR));
	}
	close(fd);
}

TEST_F(cache, a_list_that_is_out_of_order_is_not_stored)
{
	ASSERT_EQ(0, store("ffffffff82000200 t b\nffffffff82000000 t a\n", ANCHOR + 1));
	EXPECT_EQ(0, count_cached(ANCHOR + 1));
}

TEST_F(cache, a_directory_that_cannot_be_made_is_no_error)
{
	setenv("TRACEDEC_BUILDID_DIR", self->path, 1);
	EXPECT_EQ(0, store(text, ANCHOR));
	EXPECT_EQ(0, count_cached(ANCHOR));
}

TEST_HARNESS_MAIN
