#include "base/isolate.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/file.h"

enum { SECONDS_AT_LEAST = 3, BYTES_PER_SECOND = 1 << 18 };

/* The child sends a result, or a message and a hint with a NUL after each, and then this. */
struct ending {
	size_t size; /* of what came before */
	int failed, code;
};

static _Noreturn void be_child(const struct isolated *job, struct arena *arena, int fd)
{
	const rlim_t seconds = SECONDS_AT_LEAST + job->input_size / BYTES_PER_SECOND;
	struct buf answer = BUF(arena);

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_CPU, &(struct rlimit){ seconds, seconds + 1 });

	const struct error *error = job->work(job->argument, &answer);
	if (error)
		buf_format(buf_clear(&answer), "%s%c%s%c", error->message, 0, error->hint ?: "", 0);

	const struct ending ending = { answer.len, error != NULL, error ? error->code : 0 };
	buf_add(&answer, &ending, sizeof(ending));
	_exit(write_all(fd, answer.at, answer.len) != 0);
}

static void read_answer(int fd, struct buf *answer)
{
	enum { CHUNK = 1 << 16 };
	ssize_t got;

	do {
		vec_reserve(answer->arena, answer, CHUNK);
		got = read(fd, answer->at + answer->len, CHUNK);
		answer->len += MAX(got, 0);
	} while (got > 0 || (got < 0 && errno == EINTR));
}

static struct error *died(const struct isolated *job, int status)
{
	if (!WIFSIGNALED(status))
		return error_new("%s ended without an answer", job->name);
	return error_hint(error_new("%s was stopped: %s", job->name, strsignal(WTERMSIG(status))),
			  "an input is too large, or damaged; build or copy it again");
}

static struct error *unpack(const struct isolated *job, int status, struct buf *answer)
{
	struct ending ending;

	if (answer->len < sizeof(ending))
		return died(job, status);
	answer->len -= sizeof(ending);
	memcpy(&ending, answer->at + answer->len, sizeof(ending));
	if (ending.size != answer->len)
		return died(job, status);
	if (!ending.failed)
		return NULL;

	struct error *error = error_new("%s", answer->at);
	const char *hint = answer->at + strlen(answer->at) + 1;

	error->code = ending.code;
	return *hint ? error_hint(error, "%s", hint) : error;
}

struct error *run_isolated(const struct isolated *job, struct buf *result)
{
	int ends[2], status = 0;

	if (pipe2(ends, O_CLOEXEC))
		return error_sys(errno, "starting %s", job->name);

	AUTO(close) int from_child = ends[0];
	const pid_t child = fork();
	const int code = errno;

	if (!child) {
		close(from_child);
		be_child(job, result->arena, ends[1]);
	}
	close(ends[1]);
	if (child < 0)
		return error_sys(code, "starting %s", job->name);
	read_answer(from_child, buf_clear(result));
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return unpack(job, status, result);
}
