// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/spool.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/strview.h"

#define MAGIC "TDS1"
#define TEMPORARY_NAME "incomplete"
#define NUMBER_DIGITS 20
#define REMINDER_NS (600 * NSEC_PER_SEC)

/* A file is this header, in the machine's byte order, and then the body. */
struct spool_header {
	char magic[4];
	u32 checksum; /* of all that follows */
	struct request_contents contents;
};

struct spool_file {
	u64 number;
	u64 size;
};

struct spool {
	const struct agent_opts *opts;
	const char *protocol;
	char path[PATH_MAX];
	int fd;

	pthread_mutex_t lock; /* guards all below */
	ARRAY(struct spool_file) files; /* oldest first */
	u64 size;
	u64 last_number;
	bool first_is_taken;
	struct request_contents dropped;
	u64 warned_at;
	char warned_why[128];
};

struct file_name {
	char text[NUMBER_DIGITS + 16];
};

static struct file_name name_of(const struct spool *spool, u64 number)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "%0*" PRIu64 ".%s", NUMBER_DIGITS, number,
		 spool->protocol);
	return name;
}

static u32 checksum_of(const struct request_contents *contents, const struct buffer *body)
{
	return crc32_z(crc32_z(0, (const u8 *)contents, sizeof(*contents)), body->data, body->size);
}

static void count_drop(struct spool *spool, const struct request_contents *contents,
		       const char *why)
{
	bool is_new = why && strncmp(why, spool->warned_why, sizeof(spool->warned_why) - 1) != 0;
	u64 now = clock_now();

	spool->dropped.profiles += contents->profiles;
	spool->dropped.samples += contents->samples;
	spool->warned_at = spool->warned_at ?: now;
	if (!is_new && now - spool->warned_at < REMINDER_NS)
		return;
	spool->warned_at = now;
	if (why)
		snprintf(spool->warned_why, sizeof(spool->warned_why), "%s", why);
	spool->opts->print_line("warning: %s%s%" PRIu64 " profiles with %" PRIu64
				" samples have been dropped so far",
				why ?: "", why ? "; " : "", spool->dropped.profiles,
				spool->dropped.samples);
}

void spool_count_drop(struct spool *spool, const struct request_contents *contents, const char *why)
{
	pthread_mutex_lock(&spool->lock);
	count_drop(spool, contents, why);
	pthread_mutex_unlock(&spool->lock);
}

/* Returns false if the file is damaged. What it held is then not known, and counts as one profile. */
static bool read_request(const struct spool *spool, const struct spool_file *file,
			 struct request *request)
{
	int fd = openat(spool->fd, name_of(spool, file->number).text,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	size_t size = min(file->size - sizeof(struct spool_header), (u64)MAX_PUSHED_SIZE);
	struct spool_header header;
	bool intact;

	buffer_clear(&request->body);
	intact = fd >= 0 && io_read_at(fd, &header, sizeof(header), 0) == sizeof(header) &&
		 !memcmp(header.magic, MAGIC, sizeof(header.magic)) &&
		 buffer_reserve(&request->body, size) &&
		 io_read_at(fd, request->body.data, size, sizeof(header)) == (ssize_t)size;
	if (fd >= 0)
		close(fd);
	request->body.size = intact ? size : 0;
	intact = intact && header.checksum == checksum_of(&header.contents, &request->body);
	request->contents = intact ? header.contents : (struct request_contents){ .profiles = 1 };
	return intact;
}

static void remove_file(struct spool *spool, size_t index)
{
	struct spool_file *file = &spool->files.items[index];

	unlinkat(spool->fd, name_of(spool, file->number).text, 0);
	spool->size -= file->size;
	memmove(file, file + 1, (--spool->files.count - index) * sizeof(*file));
}

static void drop_file(struct spool *spool, size_t index, const char *why)
{
	struct request request = {};

	read_request(spool, &spool->files.items[index], &request);
	count_drop(spool, &request.contents, why);
	buffer_free(&request.body);
	remove_file(spool, index);
}

static bool make_room(struct spool *spool, u64 size)
{
	size_t kept = spool->first_is_taken;
	u64 limit = spool->opts->spool_size;

	if (size + (kept ? spool->files.items->size : 0) > limit)
		return false;
	while (spool->size + size > limit)
		drop_file(spool, kept,
			  "the spool is full, so the oldest profiles go; raise --spool-size");
	return true;
}

static int write_file(const struct spool *spool, const struct request *request, u64 number)
{
	const struct spool_header header = { MAGIC, checksum_of(&request->contents, &request->body),
					     request->contents };
	int fd = openat(spool->fd, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int ret;

	if (fd < 0)
		return -errno;
	ret = io_write(fd, &header, sizeof(header)) ?:
		      io_write(fd, request->body.data, request->body.size);
	if (close(fd) && !ret)
		ret = -errno;
	if (!ret && renameat(spool->fd, TEMPORARY_NAME, spool->fd, name_of(spool, number).text))
		ret = -errno;
	if (ret)
		unlinkat(spool->fd, TEMPORARY_NAME, 0);
	return ret;
}

void spool_add(struct spool *spool, const struct request *request)
{
	struct spool_file file = { .size = sizeof(struct spool_header) + request->body.size };
	struct tracedec_error why;
	int ret;

	pthread_mutex_lock(&spool->lock);
	file.number = ++spool->last_number;
	if (!make_room(spool, file.size)) {
		count_drop(spool, &request->contents,
			   "a request is larger than the room in the spool; raise --spool-size");
		goto unlock;
	}
	ret = array_reserve(&spool->files, spool->files.count + 1) ?
		      write_file(spool, request, file.number) :
		      -ENOMEM;
	if (ret) {
		error_describe(&why, ret, "cannot write to the spool %s: %m", spool->path);
		count_drop(spool, &request->contents, why.message);
		goto unlock;
	}
	spool->files.items[spool->files.count++] = file;
	spool->size += file.size;
unlock:
	pthread_mutex_unlock(&spool->lock);
}

bool spool_is_empty(struct spool *spool)
{
	bool empty;

	pthread_mutex_lock(&spool->lock);
	empty = !spool->files.count;
	pthread_mutex_unlock(&spool->lock);
	return empty;
}

bool spool_take(struct spool *spool, struct request *request)
{
	bool found;

	pthread_mutex_lock(&spool->lock);
	while (spool->files.count && !read_request(spool, spool->files.items, request))
		drop_file(spool, 0, "a file in the spool is damaged");
	found = spool->first_is_taken = spool->files.count;
	pthread_mutex_unlock(&spool->lock);
	return found;
}

void spool_put_back(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	spool->first_is_taken = false;
	pthread_mutex_unlock(&spool->lock);
}

void spool_remove(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	spool->first_is_taken = false;
	remove_file(spool, 0);
	pthread_mutex_unlock(&spool->lock);
}

static int oldest_first(const void *left, const void *right)
{
	return compare(((const struct spool_file *)left)->number,
		       ((const struct spool_file *)right)->number);
}

/* Files with other names are not ours, and are left alone. */
static int adopt_file(struct spool *spool, const char *name, struct tracedec_error *err)
{
	struct strview rest = strview_of(name);
	struct spool_file file;
	struct stat st;

	if (!strview_take_decimal(&rest, &file.number) || rest.start - name != NUMBER_DIGITS ||
	    !strview_skip(&rest, ".") || fstatat(spool->fd, name, &st, AT_SYMLINK_NOFOLLOW))
		return 0;
	if (!strview_is(rest, spool->protocol))
		return fail(
			err, -EINVAL,
			"the spool %s holds %s, which is of another protocol; empty it, or name another",
			spool->path, name);
	file.size = st.st_size;
	spool->size += file.size;
	spool->last_number = max(spool->last_number, file.number);
	return array_push(&spool->files, file) ? 0 : fail_memory(err);
}

static int adopt_files(struct spool *spool, struct tracedec_error *err)
{
	DIR *directory = opendir(spool->path);
	int ret = 0;

	if (!directory)
		return fail_errno(err, "cannot read the spool %s: %m", spool->path);
	for (struct dirent *entry; !ret && (entry = readdir(directory));)
		ret = adopt_file(spool, entry->d_name, err);
	closedir(directory);
	array_sort(&spool->files, oldest_first);
	return ret;
}

static int open_directory(struct spool *spool, struct tracedec_error *err)
{
	const char *given = spool->opts->spool;
	bool made;

	if (given)
		snprintf(spool->path, sizeof(spool->path), "%s", given);
	else
		snprintf(spool->path, sizeof(spool->path), "%s/tracedec-spool-XXXXXX",
			 secure_getenv("TMPDIR") ?: "/tmp");
	made = given ? !mkdir(given, 0700) || errno == EEXIST : !!mkdtemp(spool->path);
	spool->fd = made ? open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (spool->fd < 0 || faccessat(spool->fd, ".", W_OK | X_OK, AT_EACCESS))
		return fail_errno(err,
				  "cannot use %s as the spool: %m; name a directory with --spool",
				  spool->path);
	if (flock(spool->fd, LOCK_EX | LOCK_NB))
		return fail(err, -EBUSY, "another agent uses the spool %s; give each its own",
			    spool->path);
	unlinkat(spool->fd, TEMPORARY_NAME, 0);
	return 0;
}

static void spool_free(struct spool *spool)
{
	if (spool->fd >= 0)
		close(spool->fd);
	if (!spool->opts->spool)
		rmdir(spool->path);
	array_free(&spool->files);
	pthread_mutex_destroy(&spool->lock);
	free(spool);
}

int spool_open(const struct agent_opts *opts, const char *protocol, struct spool **result,
	       struct tracedec_error *err)
{
	struct spool *spool = calloc(1, sizeof(*spool));
	int ret;

	if (!spool)
		return fail_memory(err);
	spool->opts = opts;
	spool->protocol = protocol;
	pthread_mutex_init(&spool->lock, NULL);
	ret = open_directory(spool, err) ?: adopt_files(spool, err);
	if (ret)
		spool_free(spool);
	else
		*result = spool;
	return ret;
}

void spool_close(struct spool *spool)
{
	if (!spool)
		return;
	while (!spool->opts->spool && spool->files.count)
		drop_file(
			spool, 0,
			"some profiles could not be pushed, and only --spool keeps them for the next start");
	if (spool->files.count)
		spool->opts->print_line("%zu requests wait in %s for the next start",
					spool->files.count, spool->path);
	if (spool->dropped.profiles)
		spool->opts->print_line("warning: %" PRIu64 " profiles with %" PRIu64
					" samples were dropped in all",
					spool->dropped.profiles, spool->dropped.samples);
	spool_free(spool);
}
