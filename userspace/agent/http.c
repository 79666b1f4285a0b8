// SPDX-License-Identifier: GPL-2.0-only
/* libcurl takes longer to load than a short trace takes to decode, so only the agent loads it. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/http.h"
#include "base/clock.h"
#include "base/strview.h"

#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
#define MAX_RETRY_AFTER_SECONDS 3600
#define MAX_TOKEN_SIZE 8192
#define BEARER "Authorization: Bearer "
#define HEADER_NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

/* clang-format off */
#define CURL_FUNCTIONS(X) \
	X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_cleanup) \
	X(easy_strerror) X(slist_append) X(slist_free_all) X(url) X(url_set) X(url_get) \
	X(url_cleanup) X(free)
/* clang-format on */
#define DECLARE(name) typeof(curl_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LOOK_UP(name) http->curl.name = dlsym(library, "curl_" #name);

struct http {
	struct {
		CURL_FUNCTIONS(DECLARE)
	} curl;
	const struct agent_opts *opts;
	const struct protocol *protocol;
	CURL *handle;
	char *name;
	u64 deadline;
	char error[CURL_ERROR_SIZE];
	char authorization[sizeof(BEARER) + MAX_TOKEN_SIZE];
};

static int load_curl(struct http *http, struct tracedec_error *err)
{
	/* The TLS libraries behind it leave exit handlers, so it must never be unloaded. */
	void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_NODELETE);

	if (!library)
		return fail(err, -ENOENT, "the agent needs libcurl: %s", dlerror());
	CURL_FUNCTIONS(LOOK_UP)
	/* The functions for URLs are the newest of them. */
	if (!http->curl.url)
		return fail(err, -ENOENT, "the agent needs libcurl 7.62 or later");
	http->handle = http->curl.easy_init();
	return http->handle ? 0 : fail_memory(err);
}

static int check_header(const char *header, struct tracedec_error *err)
{
	size_t name_size = strspn(header, HEADER_NAME_CHARACTERS);
	bool valid = name_size && header[name_size] == ':' &&
		     strview_size(strview_trim(strview_of(header + name_size + 1)));

	for (const char *at = header; *at; at++)
		valid &= (u8)*at >= ' ' && *at != 0x7f;
	/* Its value may be a secret. */
	return valid ? 0 :
		       fail(err, -EINVAL,
			    "--header takes 'NAME: VALUE' on one line, and the one that starts with \"%.*s\" is not that",
			    (int)min(name_size, (size_t)20), header);
}

/* After a failure the last token stays. */
static int read_token(struct http *http, struct tracedec_error *err)
{
	const char *path = http->opts->token_file;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	char text[MAX_TOKEN_SIZE + 1];
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text));
	int ret = size < 0 ? fail_errno(err, "cannot read the token file %s: %m", path) : 0;
	struct strview token = { text, text + max(size, 0) };
	bool valid;

	if (fd >= 0)
		close(fd);
	strview_chop_any(&token, " \t\r\n");
	valid = strview_size(token) && size <= MAX_TOKEN_SIZE;
	for (const char *at = token.start; at < token.end; at++)
		valid &= *at > ' ' && *at < 0x7f;
	if (ret || !valid)
		return ret   ?:
			       fail(err, -EINVAL,
				    "the token file %s must hold one word of at most %d ASCII characters",
				    path, MAX_TOKEN_SIZE);
	snprintf(http->authorization, sizeof(http->authorization), BEARER "%.*s",
		 (int)strview_size(token), token.start);
	return 0;
}

static bool append_path(struct http *http, CURLU *url)
{
	struct buffer path = {};
	struct strview base;
	char *given;
	bool ok;

	if (http->curl.url_get(url, CURLUPART_PATH, &given, 0))
		return false;
	base = strview_of(given);
	strview_chop_any(&base, "/");
	strview_chop(&base, http->protocol->path);
	buffer_printf(&path, "%.*s%s", (int)strview_size(base), base.start, http->protocol->path);
	ok = !path.failed && !http->curl.url_set(url, CURLUPART_PATH, (char *)path.data, 0);
	buffer_free(&path);
	http->curl.free(given);
	return ok;
}

static int set_url(struct http *http, struct tracedec_error *err)
{
	static const CURLUPart secrets[] = { CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY };
	const char *given = http->opts->url;
	const char *rest = starts_with(given, "http://")  ? given + strlen("http://") :
			   starts_with(given, "https://") ? given + strlen("https://") :
							    "";
	CURLU *url = http->curl.url();
	char *whole = NULL;

	if (url && *rest && *rest != '/' && !http->curl.url_set(url, CURLUPART_URL, given, 0) &&
	    append_path(http, url) && !http->curl.url_get(url, CURLUPART_URL, &whole, 0)) {
		http->curl.easy_setopt(http->handle, CURLOPT_URL, whole);
		for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
			http->curl.url_set(url, secrets[i], NULL, 0);
		http->curl.url_get(url, CURLUPART_URL, &http->name, 0);
	}
	http->curl.free(whole);
	http->curl.url_cleanup(url);
	if (!http->name)
		return fail(err, -EINVAL,
			    "--push takes a URL such as https://store:4040, not \"%s\"",
			    strchr(given, '@') ? "..." : given);
	return 0;
}

static size_t save_response(const char *data, size_t unit, size_t count, void *arg)
{
	struct http_response *response = arg;
	size_t kept = min(unit * count, sizeof(response->body) - 1 - response->size);

	memcpy(response->body + response->size, data, kept);
	response->size += kept;
	return unit * count;
}

static int is_past_deadline(void *arg, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
			    curl_off_t sent)
{
	return clock_now() >= __atomic_load_n(&((struct http *)arg)->deadline, __ATOMIC_RELAXED);
}

static void set_options(struct http *http)
{
	typeof(curl_easy_setopt) *set = http->curl.easy_setopt;

	set(http->handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	set(http->handle, CURLOPT_USERAGENT, "tracedec/" TRACEDEC_VERSION);
	set(http->handle, CURLOPT_NOSIGNAL, 1L);
	set(http->handle, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	set(http->handle, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	set(http->handle, CURLOPT_ERRORBUFFER, http->error);
	set(http->handle, CURLOPT_WRITEFUNCTION, save_response);
	set(http->handle, CURLOPT_XFERINFOFUNCTION, is_past_deadline);
	set(http->handle, CURLOPT_XFERINFODATA, http);
	set(http->handle, CURLOPT_NOPROGRESS, 0L);
	if (http->opts->ca_file)
		set(http->handle, CURLOPT_CAINFO, http->opts->ca_file);
}

int http_new(const struct agent_opts *opts, const struct protocol *protocol, struct http **result,
	     struct tracedec_error *err)
{
	struct http *http = calloc(1, sizeof(*http));
	int ret = 0;

	if (!http)
		return fail_memory(err);
	http->opts = opts;
	http->protocol = protocol;
	http->deadline = UINT64_MAX;
	for (const char *const *header = opts->headers; !ret && header && *header; header++)
		ret = check_header(*header, err);
	if (!ret && opts->token_file)
		ret = read_token(http, err);
	if (!ret && opts->ca_file && access(opts->ca_file, R_OK))
		ret = fail_errno(err, "cannot read the certificates in %s: %m", opts->ca_file);
	ret = ret ?: load_curl(http, err);
	ret = ret ?: set_url(http, err);
	if (ret) {
		http_free(http);
		return ret;
	}
	set_options(http);
	*result = http;
	return 0;
}

void http_free(struct http *http)
{
	if (http && http->handle) {
		http->curl.free(http->name);
		http->curl.easy_cleanup(http->handle);
	}
	free(http);
}

const char *http_name(const struct http *http)
{
	return http->name;
}

static bool add_headers(struct http *http, struct curl_slist **list, const char *const *headers)
{
	for (; headers && *headers; headers++) {
		struct curl_slist *longer = http->curl.slist_append(*list, *headers);

		if (!longer)
			return false;
		*list = longer;
	}
	return true;
}

/* A server may quote the request in its response. The end of @body may cut the token short. */
static void redact_token(const struct http *http, struct http_response *response)
{
	const char *token = http->authorization + strlen(BEARER);
	size_t size = http->opts->token_file ? strlen(token) : 0;

	for (size_t at = 0; size && at < response->size; at++) {
		size_t length = min(size, sizeof(response->body) - 1 - at);

		if (!memcmp(response->body + at, token, length))
			memset(response->body + at, '*', length);
	}
}

void http_post(struct http *http, const struct buffer *body, struct http_response *response)
{
	const char *own[] = { "Expect:", http->opts->token_file ? http->authorization : NULL,
			      NULL };
	CURLcode result = CURLE_OUT_OF_MEMORY;
	struct curl_slist *headers = NULL;
	curl_off_t seconds = 0;

	*response = (struct http_response){};
	http->error[0] = 0;
	if (http->opts->token_file)
		read_token(http, NULL);
	if (add_headers(http, &headers, http->protocol->headers) &&
	    add_headers(http, &headers, own) && add_headers(http, &headers, http->opts->headers)) {
		http->curl.easy_setopt(http->handle, CURLOPT_HTTPHEADER, headers);
		http->curl.easy_setopt(http->handle, CURLOPT_POSTFIELDSIZE, (long)body->size);
		http->curl.easy_setopt(http->handle, CURLOPT_POSTFIELDS, body->data);
		http->curl.easy_setopt(http->handle, CURLOPT_WRITEDATA, response);
		result = http->curl.easy_perform(http->handle);
	}
	http->curl.slist_free_all(headers);
	if (result) {
		response->size =
			snprintf(response->body, sizeof(response->body), "%s",
				 http->error[0] ? http->error : http->curl.easy_strerror(result));
		return;
	}
	http->curl.easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &response->status);
	http->curl.easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &seconds);
	response->retry_after_ns = min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS) * NSEC_PER_SEC;
	redact_token(http, response);
}

void http_set_deadline(struct http *http, u64 time)
{
	__atomic_store_n(&http->deadline, time, __ATOMIC_RELAXED);
}
