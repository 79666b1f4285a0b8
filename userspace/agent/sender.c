// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "agent/sender.h"
#include "base/clock.h"
#include "base/pool.h"
#include "base/strview.h"

#define FIRST_BACKOFF_NS (500 * NSEC_PER_MSEC)
#define MAX_BACKOFF_NS (60 * NSEC_PER_SEC)

/* A request that the server itself fails on must not hold up the later ones for ever. */
#define MAX_SERVER_ERRORS 10

/* What the last push may take. */
#define FINISH_NS (10 * NSEC_PER_SEC)
#define FINISH_FAILURES 4

#define MAX_STATUS 600
#define MAX_QUOTED 300

struct sender {
	const struct agent_opts *opts;
	const struct protocol *protocol;
	struct spool *spool;
	struct http *http;
	pthread_t thread;

	/* These belong to the sender's thread. */
	struct request request;
	u64 send_at; /* by the back-off */
	u64 allowed_at; /* by Retry-After or the store's rate limit */
	unsigned int failures; /* in a row */
	unsigned int server_errors; /* of the oldest request */
	bool in_outage;
	bool finishing;
	bool reported[MAX_STATUS]; /* by status: a refusal with it has been reported */

	pthread_mutex_t lock; /* guards @deadline, and the waiting */
	pthread_cond_t changed;
	u64 deadline; /* 0 until the agent ends */
};

/* Between a half and all of the back-off, so that a fleet does not come back all at once. */
static u64 backoff_with_jitter(unsigned int failures)
{
	u64 backoff = min(FIRST_BACKOFF_NS << min(failures, 16U), MAX_BACKOFF_NS), random = 0;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return backoff;
	return backoff / 2 + random % (backoff / 2);
}

/* Replaces NULs, which protobuf may hold, by spaces. Returns how many bytes of @text to show. */
static int prepare_quote(char *text, size_t size)
{
	struct strview message = { text, text + min(size, (size_t)MAX_QUOTED) };

	for (char *at = text; at < message.end; at++)
		*at = *at ?: ' ';
	strview_chop_any(&message, " \r\n");
	return (int)strview_size(message);
}

static void retry_later(struct sender *sender, struct http_response *response)
{
	int quoted = prepare_quote(response->body, response->size);
	char status[32] = "";

	if (response->status)
		snprintf(status, sizeof(status), "status %ld: ", response->status);
	if (!sender->in_outage)
		sender->opts->print_line(
			"warning: cannot push to %s: %s%.*s; the profiles wait in the spool",
			http_name(sender->http), status, quoted, response->body);
	sender->in_outage = true;
	sender->send_at = clock_now() + backoff_with_jitter(sender->failures++);
	sender->allowed_at = clock_now() + response->retry_after_ns;
	spool_put_back(sender->spool);
}

static void count_refusal(struct sender *sender, long status, struct request_contents contents,
			  char *message, size_t size)
{
	bool *reported = &sender->reported[status < MAX_STATUS ? status : 0];

	if (!*reported)
		sender->opts->print_line("warning: %s refused %" PRIu64
					 " profiles with status %ld: %.*s",
					 http_name(sender->http), contents.profiles, status,
					 prepare_quote(message, size), message);
	*reported = true;
	spool_count_drop(sender->spool, &contents, NULL);
}

static void check_partial_success(struct sender *sender, struct http_response *response)
{
	struct request_contents rejected = {};
	struct cursor why;

	if (!sender->protocol->count_rejected)
		return;
	rejected.profiles = min(
		sender->protocol->count_rejected(cursor_over(response->body, response->size), &why),
		sender->request.contents.profiles);
	/* The response does not say which, so their samples are known only if it refuses all. */
	if (rejected.profiles == sender->request.contents.profiles)
		rejected = sender->request.contents;
	if (rejected.profiles)
		count_refusal(sender, response->status, rejected, (char *)why.pos,
			      cursor_left(&why));
}

static bool is_to_be_retried(struct sender *sender, long status)
{
	if (status == 500 || status > 504)
		return sender->protocol->is_retried(status) &&
		       ++sender->server_errors < MAX_SERVER_ERRORS;
	return !status || sender->protocol->is_retried(status);
}

static void send_oldest(struct sender *sender)
{
	u64 rate = sender->protocol->bytes_per_second, began = clock_now();
	struct http_response response;

	if (!spool_take(sender->spool, &sender->request))
		return;
	http_post(sender->http, &sender->request.body, &response);
	if (is_to_be_retried(sender, response.status)) {
		retry_later(sender, &response);
		return;
	}
	if (response.status / 100 == 2 && sender->in_outage)
		sender->opts->print_line("%s takes profiles again", http_name(sender->http));
	if (response.status / 100 == 2)
		check_partial_success(sender, &response);
	else
		count_refusal(sender, response.status, sender->request.contents, response.body,
			      response.size);
	spool_remove(sender->spool);
	sender->in_outage = false;
	sender->failures = sender->server_errors = 0;
	if (rate)
		sender->allowed_at =
			began + min(sender->request.contents.raw_size, (u64)MAX_PUSHED_SIZE) *
					NSEC_PER_SEC / rate;
	buffer_free(&sender->request.body);
}

/* Returns false if nothing more is to be sent. The caller holds the lock. */
static bool wait_until_due(struct sender *sender)
{
	for (;;) {
		bool empty = spool_is_empty(sender->spool);
		u64 time;

		/* The last push does not wait for a long back-off to run out. */
		if (sender->deadline && !sender->finishing) {
			sender->finishing = true;
			sender->send_at = sender->failures = 0;
		}
		time = max(max(sender->send_at, sender->allowed_at), clock_now());
		if (sender->finishing &&
		    (empty || time >= sender->deadline || sender->failures >= FINISH_FAILURES))
			return false;
		if (empty)
			pthread_cond_wait(&sender->changed, &sender->lock);
		else if (time <= clock_now())
			return true;
		else
			pthread_cond_clockwait(
				&sender->changed, &sender->lock, CLOCK_MONOTONIC,
				&(struct timespec){ time / NSEC_PER_SEC, time % NSEC_PER_SEC });
	}
}

static void *run(void *arg)
{
	struct sender *sender = arg;

	pthread_mutex_lock(&sender->lock);
	while (wait_until_due(sender)) {
		pthread_mutex_unlock(&sender->lock);
		send_oldest(sender);
		pthread_mutex_lock(&sender->lock);
	}
	pthread_mutex_unlock(&sender->lock);
	return NULL;
}

int sender_start(const struct agent_opts *opts, const struct protocol *protocol,
		 struct spool *spool, struct http *http, struct sender **result,
		 struct tracedec_error *err)
{
	struct sender *sender = malloc(sizeof(*sender));
	int ret;

	if (!sender)
		return fail_memory(err);
	*sender = (struct sender){ opts,
				   protocol,
				   spool,
				   http,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	ret = pool_spawn(&sender->thread, "tracedec-push", run, sender);
	if (ret) {
		free(sender);
		return fail(err, ret, "cannot start the thread that pushes: %m");
	}
	*result = sender;
	return 0;
}

void sender_wake(struct sender *sender)
{
	pthread_mutex_lock(&sender->lock);
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
}

void sender_finish(struct sender *sender)
{
	u64 deadline = clock_now() + FINISH_NS;

	if (!sender)
		return;
	http_set_deadline(sender->http, deadline);
	pthread_mutex_lock(&sender->lock);
	sender->deadline = deadline;
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	pthread_join(sender->thread, NULL);
	buffer_free(&sender->request.body);
	free(sender);
}
