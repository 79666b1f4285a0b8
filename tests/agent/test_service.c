// SPDX-License-Identifier: GPL-2.0-only
/* The service of a thread, from the cgroups that systemd and container runtimes make. */
#include "agent/service.h"

#include <kselftest_harness.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(a_service_is_the_unit_or_the_container_or_else_the_program)
{
	static const char *const cases[][2] = {
		{ "/system.slice/nginx.service", "nginx.service" },
		{ "/system.slice/system-getty.slice/getty@tty1.service/payload",
		  "getty@tty1.service" },
		{ "/system.slice/docker-" ID ".scope", "0123456789ab" },
		{ "/system.slice/containerd.service/kubepods/cri-containerd-" ID ".scope",
		  "0123456789ab" },
		{ "/docker/" ID, "0123456789ab" },
		{ "/lxc.payload.web/init.scope", "web" },
		{ "/machine.slice/machine-db.scope", "db" },
		{ "/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope", "program" },
		{ "/docker/" ID "0", "program" },
		{ "/", "program" },
		{ NULL, "program" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct tracedec_thread thread = { .process_name = "program",
							.cgroup = cases[i][0] };

		EXPECT_TRUE(strview_is(service_of(&thread, NULL), cases[i][1]))
		{
			TH_LOG("%s", cases[i][0]);
		}
	}
}

TEST_HARNESS_MAIN
