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
	u64 allowed_at; /* by the server's wish or its rate limit */
	unsigned int failures; /* in a row */
	unsigned int server_errors; /* of the oldest request */
	bool in_outage;
	bool finishing;
	bool told[MAX_STATUS]; /* the refusals that the user has heard of, by status */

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

/* The bytes of the server's words that are shown. They may hold NULs, as protobuf does. */
static int quote(char *text, size_t size)
{
	struct strview words = { text, text + min(size, (size_t)MAX_QUOTED) };

	for (char *at = text; at < words.end; at++)
		*at = *at ?: ' ';
	strview_chop_any(&words, " \r\n");
	return (int)strview_size(words);
}

static void retry_later(struct sender *sender, struct http_answer *answer)
{
	int quoted = quote(answer->body, answer->size);
	char status[32] = "";

	if (answer->status)
		snprintf(status, sizeof(status), "status %ld: ", answer->status);
	if (!sender->in_outage)
		sender->opts->tell(
			"warning: cannot push to %s: %s%.*s; the profiles wait in the spool",
			http_name(sender->http), status, quoted, answer->body);
	sender->in_outage = true;
	sender->send_at = clock_now() + backoff_with_jitter(sender->failures++);
	sender->allowed_at = clock_now() + answer->retry_after_ns;
	spool_put_back(sender->spool);
}

static void count_refusal(struct sender *sender, long status, struct request_contents contents,
			  char *words, size_t size)
{
	bool *told = &sender->told[status < MAX_STATUS ? status : 0];

	if (!*told)
		sender->opts->tell("warning: %s refused %" PRIu64 " profiles with status %ld: %.*s",
				   http_name(sender->http), contents.profiles, status,
				   quote(words, size), words);
	*told = true;
	spool_count_drop(sender->spool, &contents, NULL);
}

static void check_partial_success(struct sender *sender, struct http_answer *answer)
{
	struct request_contents rejected = {};
	struct cursor why;

	if (!sender->protocol->count_rejected)
		return;
	rejected.profiles =
		min(sender->protocol->count_rejected(cursor_over(answer->body, answer->size), &why),
		    sender->request.contents.profiles);
	/* The answer does not say which, so their samples are known only if it refuses all. */
	if (rejected.profiles == sender->request.contents.profiles)
		rejected = sender->request.contents;
	if (rejected.profiles)
		count_refusal(sender, answer->status, rejected, (char *)why.pos, cursor_left(&why));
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
	struct http_answer answer;

	if (!spool_take(sender->spool, &sender->request))
		return;
	http_post(sender->http, &sender->request.body, &answer);
	if (is_to_be_retried(sender, answer.status)) {
		retry_later(sender, &answer);
		return;
	}
	if (answer.status / 100 == 2 && sender->in_outage)
		sender->opts->tell("%s takes profiles again", http_name(sender->http));
	if (answer.status / 100 == 2)
		check_partial_success(sender, &answer);
	else
		count_refusal(sender, answer.status, sender->request.contents, answer.body,
			      answer.size);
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
static bool wait_for_turn(struct sender *sender)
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
	while (wait_for_turn(sender)) {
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
