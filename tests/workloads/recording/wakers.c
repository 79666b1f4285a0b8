// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits that only one waker can end. "server" reads a loopback TCP socket that "client" writes.
 * "sleeper" naps while the main thread keeps its CPU busy. "reader" reads a pipe that two threads
 * called "writer" write in turn; their ids are printed.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "burn.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define ROUNDS 20
#define NAP_US 10000

static int listener, channel[2];
static struct sockaddr_in address = { .sin_family = AF_INET };
static atomic_bool slept;

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

FRAME static bool receive_byte(int fd)
{
	char byte;

	return read(fd, &byte, 1) == 1;
}

FRAME static void send_byte(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "write");
}

static void *server(void *unused)
{
	int fd = accept(listener, NULL, NULL);

	name_thread("server");
	while (receive_byte(fd))
		send_byte(fd);
	return NULL;
}

static void *client(void *unused)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	name_thread("client");
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "connect");
	for (int i = 0; i < ROUNDS; i++) {
		usleep(NAP_US);
		send_byte(fd);
		receive_byte(fd);
	}
	close(fd);
	return NULL;
}

static void over_loopback(void)
{
	socklen_t size = sizeof(address);
	pthread_t serving;

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) ||
	    listen(listener, 1) || getsockname(listener, (struct sockaddr *)&address, &size))
		err(1, "listen");
	serving = start(server);
	pthread_join(start(client), NULL);
	pthread_join(serving, NULL);
}

static void *sleeper(void *unused)
{
	name_thread("sleeper");
	for (int i = 0; i < ROUNDS; i++)
		usleep(NAP_US);
	slept = true;
	return NULL;
}

static void beside_a_busy_thread(void)
{
	pthread_t sleeping;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		err(1, "sched_setaffinity");
	sleeping = start(sleeper);
	while (!slept)
		burn(BATCH);
	pthread_join(sleeping, NULL);
}

static void *reader(void *unused)
{
	name_thread("reader");
	while (receive_byte(channel[0]))
		keep_frame();
	return NULL;
}

static void *writer(void *unused)
{
	name_thread("writer");
	printf("%d\n", gettid());
	for (int i = 0; i < ROUNDS / 2; i++) {
		usleep(NAP_US);
		send_byte(channel[1]);
	}
	return NULL;
}

static void by_two_writers(void)
{
	pthread_t reading;

	if (pipe(channel))
		err(1, "pipe");
	reading = start(reader);
	pthread_join(start(writer), NULL);
	pthread_join(start(writer), NULL);
	close(channel[1]);
	pthread_join(reading, NULL);
}

int main(void)
{
	over_loopback();
	by_two_writers();
	beside_a_busy_thread();
	return 0;
}
