// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/tracecap: the checking of requests, mmap() and poll().
 *
 * A file's private data is its session, which TRACECAP_IOC_CONFIGURE sets once and for all.
 * Arguments are copied in before the session's lock is taken, and out after it is dropped.
 */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/log2.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "faults.h"
#include "sampler.h"

#define SESSION_FLAGS                                                                            \
	(TRACECAP_SESSION_SCHED | TRACECAP_SESSION_KERNEL_STACKS | TRACECAP_SESSION_WAKER_TIDS | \
	 TRACECAP_SESSION_PROBE)

/* Pages of file offset from one ring to the next */
#define RING_STRIDE (TRACECAP_RING_OFFSET(0, 0) >> PAGE_SHIFT)

union argument {
	struct tracecap_request request;
	struct tracecap_info info;
	struct tracecap_config config;
	struct tracecap_counter counter;
	struct tracecap_id id;
	struct tracecap_status status;
	struct tracecap_list_request list;
};

static struct session *file_session(struct file *file)
{
	/* Pairs with the cmpxchg() in configure(). */
	return smp_load_acquire(&file->private_data);
}

static bool valid_ring_size(u32 size)
{
	return is_power_of_2(size) && size >= TRACECAP_MIN_RING_SIZE &&
	       size <= TRACECAP_MAX_RING_SIZE;
}

static bool valid_config(const struct tracecap_config *config)
{
	u32 sched_size = config->ring_size[TRACECAP_RING_SCHED];

	return !(config->flags & ~SESSION_FLAGS) && !config->reserved &&
	       config->target <= TRACECAP_TARGET_SYSTEM &&
	       (config->target == TRACECAP_TARGET_CGROUP || !config->cgroup_fd) &&
	       IS_ALIGNED(config->stack_size, 8) && config->stack_size <= TRACECAP_MAX_STACK_SIZE &&
	       valid_ring_size(config->ring_size[TRACECAP_RING_SAMPLES]) &&
	       (config->flags & TRACECAP_SESSION_SCHED ? valid_ring_size(sched_size) : !sched_size);
}

static int configure(struct file *file, const struct tracecap_config *config)
{
	struct session *session;

	if (file_session(file))
		return -EBADFD;
	if (!valid_config(config))
		return -EINVAL;
	/* A kernel stack holds whatever the kernel was working on, for anyone. */
	if (config->flags & TRACECAP_SESSION_KERNEL_STACKS && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	session = session_create(config);
	if (IS_ERR(session))
		return PTR_ERR(session);
	if (cmpxchg(&file->private_data, NULL, session)) {
		session_destroy(session);
		return -EBADFD;
	}
	return 0;
}

static int read_cpus(struct cpumask *cpus, const struct tracecap_counter *spec)
{
	const u8 __user *bytes = u64_to_user_ptr(spec->cpus);
	unsigned int cpu;
	u8 wanted;

	if (!spec->nr_cpus) {
		cpumask_copy(cpus, cpu_possible_mask);
		return bytes ? -EINVAL : 0;
	}
	if (spec->nr_cpus > TRACECAP_MAX_CPUS)
		return -EINVAL;
	for (cpu = 0; cpu < min(spec->nr_cpus, nr_cpu_ids); cpu++) {
		if (get_user(wanted, bytes + cpu))
			return -EFAULT;
		if (wanted)
			cpumask_set_cpu(cpu, cpus);
	}
	return cpumask_empty(cpus) ? -EINVAL : 0;
}

static int locked_request(struct session *session, unsigned int command, union argument *arg,
			  const struct cpumask *cpus)
{
	if (command == TRACECAP_IOC_STATUS)
		return session_status(session, &arg->status);
	if (session->state == SESSION_STOPPED)
		return -EBADFD;

	switch (command) {
	case TRACECAP_IOC_ADD_COUNTER:
		return sampler_add(session, &arg->counter, cpus);
	case TRACECAP_IOC_REMOVE_COUNTER:
		return arg->id.reserved ? -EINVAL : sampler_remove(session, arg->id.id);
	case TRACECAP_IOC_ADD_PROCESS:
		return arg->id.reserved ? -EINVAL :
					  targets_add_process(&session->targets, arg->id.id);
	case TRACECAP_IOC_ADD_THREAD:
		return arg->id.reserved ? -EINVAL : sampler_add_thread(session, arg->id.id);
	case TRACECAP_IOC_SET_LIST:
		return lists_set(&session->lists, session->targets.ns, &arg->list);
	case TRACECAP_IOC_START:
		return session_start(session);
	default:
		return session_stop(session);
	}
}

static int session_request(struct session *session, unsigned int command, union argument *arg)
{
	cpumask_var_t cpus;
	int err = 0;

	if (!session)
		return -EBADFD;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	if (command == TRACECAP_IOC_ADD_COUNTER)
		err = read_cpus(cpus, &arg->counter);
	if (!err)
		err = mutex_lock_killable(&session->lock);
	if (!err) {
		err = locked_request(session, command, arg, cpus);
		mutex_unlock(&session->lock);
	}
	free_cpumask_var(cpus);
	return err;
}

/* Zero for a command that does not exist. */
static size_t argument_size(unsigned int command)
{
	switch (command) {
	case TRACECAP_IOC_INFO:
		return sizeof(struct tracecap_info);
	case TRACECAP_IOC_CONFIGURE:
		return sizeof(struct tracecap_config);
	case TRACECAP_IOC_ADD_COUNTER:
		return sizeof(struct tracecap_counter);
	case TRACECAP_IOC_REMOVE_COUNTER:
	case TRACECAP_IOC_ADD_PROCESS:
	case TRACECAP_IOC_ADD_THREAD:
		return sizeof(struct tracecap_id);
	case TRACECAP_IOC_START:
	case TRACECAP_IOC_STOP:
		return sizeof(struct tracecap_request);
	case TRACECAP_IOC_STATUS:
		return sizeof(struct tracecap_status);
	case TRACECAP_IOC_SET_LIST:
		return sizeof(struct tracecap_list_request);
	default:
		return 0;
	}
}

/* The size that an argument had when the ABI was released. */
static size_t least_argument_size(unsigned int command)
{
	if (command == TRACECAP_IOC_ADD_COUNTER)
		return offsetof(struct tracecap_counter, config1);
	return argument_size(command);
}

static long tracecap_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *user = (void __user *)address;
	size_t size = argument_size(command);
	struct tracecap_request request;
	union argument arg;
	int err;

	if (!size)
		return -ENOTTY;
	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (command != TRACECAP_IOC_INFO && request.version != faults_abi_version())
		return -EPROTO;
	if (request.size < least_argument_size(command))
		return -EINVAL;
	if (request.size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(&arg, min(size, sizeof(arg)), user, request.size);
	if (err)
		return err;

	switch (command) {
	case TRACECAP_IOC_INFO:
		arg.info = (struct tracecap_info){
			.request = request,
			.abi_version = faults_abi_version(),
			.nr_cpus = nr_cpu_ids,
			.flags = SESSION_FLAGS,
		};
		return copy_to_user(user, &arg.info, sizeof(arg.info)) ? -EFAULT : 0;
	case TRACECAP_IOC_CONFIGURE:
		return configure(file, &arg.config);
	case TRACECAP_IOC_STATUS:
		err = session_request(file_session(file), command, &arg);
		if (!err && copy_to_user(user, &arg.status, sizeof(arg.status)))
			return -EFAULT;
		return err;
	default:
		return session_request(file_session(file), command, &arg);
	}
}

/* The ring whose range of file offsets holds this page, or NULL. */
static struct ring *ring_at(struct session *session, pgoff_t pgoff)
{
	unsigned long index = pgoff / RING_STRIDE - 1, cpu = index / TRACECAP_RING_KINDS;

	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return NULL;
	return session_ring(session, cpu, index % TRACECAP_RING_KINDS);
}

/* Pages are mapped on demand, so that the ring of a CPU can be mapped before the CPU exists. */
static vm_fault_t ring_fault(struct vm_fault *vmf)
{
	vmf->page = ring_page(vmf->vma->vm_private_data, vmf->pgoff % RING_STRIDE);
	if (!vmf->page)
		return VM_FAULT_SIGBUS;
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct ring_vm_ops = {
	.fault = ring_fault,
};

static int tracecap_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct session *session = file_session(file);
	struct ring *ring;

	if (!session)
		return -EBADFD;
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (!vma->vm_pgoff) {
		compat_vm_flags_mod(vma, VM_DONTCOPY, 0);
		return remap_vmalloc_range(vma, session->controls, 0);
	}

	ring = ring_at(session, vma->vm_pgoff);
	if (!ring || vma->vm_pgoff % RING_STRIDE || vma->vm_end - vma->vm_start != 2 * ring->size)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	compat_vm_flags_mod(vma, VM_DONTCOPY | VM_DONTDUMP | VM_DONTEXPAND, VM_MAYWRITE);
	vma->vm_private_data = ring;
	vma->vm_ops = &ring_vm_ops;
	return 0;
}

static __poll_t tracecap_poll(struct file *file, poll_table *table)
{
	struct session *session = file_session(file);
	int cpu, kind;

	if (!session)
		return EPOLLERR;
	poll_wait(file, &session->readers, table);
	for_each_possible_cpu(cpu)
		for (kind = 0; kind < TRACECAP_RING_KINDS; kind++)
			if (ring_readable(session_ring(session, cpu, kind)))
				return EPOLLIN | EPOLLRDNORM;
	return 0;
}

static int tracecap_open(struct inode *inode, struct file *file)
{
	int err;

	if (!perfmon_capable())
		return -EPERM;
	err = security_locked_down(LOCKDOWN_PERF);
	if (err)
		return err;
	file->private_data = NULL;
	file->f_mode |= COMPAT_FILE_MODE;
	return nonseekable_open(inode, file);
}

static int tracecap_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		session_destroy(file->private_data);
	return 0;
}

static const struct file_operations tracecap_fops = { .owner = THIS_MODULE,
						      .open = tracecap_open,
						      .release = tracecap_release,
						      .unlocked_ioctl = tracecap_ioctl,
						      .compat_ioctl = compat_ptr_ioctl,
						      .mmap = tracecap_mmap,
						      .poll = tracecap_poll,
						      COMPAT_FOP_FLAGS };

static struct miscdevice tracecap_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tracecap",
	.fops = &tracecap_fops,
	.mode = 0600,
};

static int __init tracecap_init(void)
{
	int err = sessions_init();

	if (err)
		return err;
	err = misc_register(&tracecap_device);
	if (err)
		sessions_exit();
	return err;
}
module_init(tracecap_init);

static void __exit tracecap_exit(void)
{
	misc_deregister(&tracecap_device);
	sessions_exit();
}
module_exit(tracecap_exit);

MODULE_DESCRIPTION("Samples, stacks and scheduler events for the tracedec profiler");
MODULE_LICENSE("GPL");
