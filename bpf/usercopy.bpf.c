// SPDX-License-Identifier: GPL-2.0-only
/* Finds out whether reading user memory into a map calls a given function of the kernel. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

volatile __u64 reader;
volatile __u32 calls;
__u64 copy;

/* The loader runs this in its own thread, where no lock is held, with an address of its own. */
SEC("raw_tp")
int read_user(__u64 *ctx)
{
	long ret;

	reader = bpf_get_current_pid_tgid();
	ret = bpf_probe_read_user(&copy, sizeof(copy), (void *)ctx[0]);
	reader = 0;
	return ret != 0;
}

SEC("kprobe")
int count_call(void *ctx)
{
	if (reader && reader == bpf_get_current_pid_tgid())
		calls++;
	return 1;
}
