// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "capture/backend/bpf_support.h"
#include "capture/backend/bpf_usercopy.h"

#include "bpf/usercopy.skel.h"

#define CHECKING_FUNCTION "__check_object_size"
#define LOCKING_FUNCTION "find_vmap_area"
#define READING_FUNCTION "copy_from_user_nofault"

#define VERSION(major, minor, patch) ((u64)(major) << 40 | (u64)(minor) << 20 | (patch))

static u64 parse_version(const char *text)
{
	unsigned long parts[3] = {};
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++, text = end + 1) {
		parts[i] = strtoul(text, &end, 10);
		if (*end != '.')
			break;
	}
	return VERSION(parts[0], parts[1], parts[2]);
}

bool bpf_usercopy_is_fixed(const char *release, const char *version)
{
	const char *debian = strstr(version, "Debian ");
	u64 number = parse_version(release);

	/* Debian calls them all 6.1.0. */
	if (number == VERSION(6, 1, 0) && debian)
		number = parse_version(debian + strlen("Debian "));
	return number >= VERSION(6, 3, 10) ||
	       (number >= VERSION(6, 1, 36) && number < VERSION(6, 2, 0));
}

/* A kernel that lacks either function has no such check, or one that takes no lock. */
static bool may_have_locking_check(void)
{
	struct btf *btf = btf__parse_raw(BTF_PATH);
	bool found = !btf || (btf__find_by_name_kind(btf, CHECKING_FUNCTION, BTF_KIND_FUNC) > 0 &&
			      btf__find_by_name_kind(btf, LOCKING_FUNCTION, BTF_KIND_FUNC) > 0);

	btf__free(btf);
	return found;
}

/* Returns how often one read calls @function, or a negative errno. */
static int count_calls(struct usercopy_bpf *test, const char *function)
{
	u64 address = (uintptr_t)&address;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	struct bpf_link *link = bpf_program__attach_kprobe(test->progs.count_call, false, function);
	int ret;

	if (!link)
		return -errno;
	test->bss->calls = 0;
	ret = bpf_prog_test_run_opts(bpf_program__fd(test->progs.read_user), &run);
	bpf_link__destroy(link);
	return ret ?: run.retval ? -EFAULT : (int)test->bss->calls;
}

/* Returns like count_calls(). A call that every read makes shows that kprobes are not switched off. */
static int count_locking_calls(void)
{
	libbpf_print_fn_t printer = silence_libbpf();
	struct usercopy_bpf *test = usercopy_bpf__open_and_load();
	int ret = test ? count_calls(test, READING_FUNCTION) ?: -EOPNOTSUPP : -errno;

	if (ret > 0)
		ret = count_calls(test, LOCKING_FUNCTION);
	usercopy_bpf__destroy(test);
	restore_libbpf_printer(printer);
	return ret;
}

int bpf_usercopy_check(struct tracedec_error *err)
{
	struct utsname names = {};
	int calls;

	uname(&names);
	if (bpf_usercopy_is_fixed(names.release, names.version) || !may_have_locking_check())
		return 0;
	calls = count_locking_calls();
	if (!calls)
		return 0;
	return fail(err, -EOPNOTSUPP,
		    "the bpf back end could hang Linux %s, %s the fix of copy_from_user_nofault() "
		    "from 6.1.36 and 6.4; load tracecap.ko, or use --backend perf",
		    names.release,
		    calls > 0 ? "which lacks" : "where no kprobe can be set to test for");
}
