/*
 * Runs shell commands in a guest for tests/lib/vm. Standard input is the port to the host.
 *
 * Request: "UID SECONDS COMMAND-BYTES INPUT-BYTES\n", the command, its input.
 * Reply:   "STATUS OUTPUT-BYTES ERROR-BYTES\n", its output, its errors.
 *
 * A command's streams are files, not pipes, so what it leaves in the background delays no reply.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PORT = STDIN_FILENO, STREAMS = 3, TIMED_OUT = 124 };

struct request {
	uid_t uid;
	unsigned int seconds;
	char *command;
	int streams[STREAMS];
};

static char next_byte(void)
{
	char byte;

	if (read(PORT, &byte, 1) != 1)
		err(1, "reading a request");
	return byte;
}

/* Reads decimal digits and the separator after them. */
static size_t next_number(void)
{
	size_t number = 0;

	for (char digit = next_byte(); digit >= '0' && digit <= '9'; digit = next_byte())
		number = number * 10 + (digit - '0');
	return number;
}

static void receive(char *data, size_t size)
{
	for (ssize_t got; size; data += got, size -= got) {
		got = read(PORT, data, size);
		if (got <= 0)
			err(1, "reading a request");
	}
}

static void write_all(int fd, const char *data, size_t size)
{
	for (ssize_t put; size; data += put, size -= put) {
		put = write(fd, data, size);
		if (put <= 0)
			err(1, "writing");
	}
}

static void read_request(struct request *request)
{
	request->uid = next_number();
	request->seconds = next_number();

	size_t command_size = next_number();
	size_t input_size = next_number();

	request->command = calloc(command_size + 1 + input_size, 1);
	if (!request->command)
		err(1, "allocating a request");
	for (int i = 0; i < STREAMS; i++) {
		request->streams[i] = memfd_create("stream", MFD_CLOEXEC);
		if (request->streams[i] < 0 || fcntl(request->streams[i], F_SETFL, O_APPEND))
			err(1, "creating a stream");
	}

	char *input = request->command + command_size + 1;

	receive(request->command, command_size);
	receive(input, input_size);
	write_all(request->streams[STDIN_FILENO], input, input_size);
	lseek(request->streams[STDIN_FILENO], 0, SEEK_SET);
}

static _Noreturn void become_command(const struct request *request)
{
	setsid();
	for (int i = 0; i < STREAMS; i++)
		dup2(request->streams[i], i);
	if (setgid(request->uid) || setuid(request->uid))
		err(126, "becoming user %u", request->uid);
	execl("/bin/sh", "sh", "-c", request->command, NULL);
	err(127, "running /bin/sh");
}

static volatile sig_atomic_t running, timed_out;

static void end_command(int number)
{
	(void)number;
	timed_out = 1;
	kill(-running, SIGKILL);
}

static int run(const struct request *request)
{
	int status;

	running = fork();
	if (running < 0)
		err(1, "starting a command");
	if (!running)
		become_command(request);

	timed_out = 0;
	alarm(request->seconds);
	while (wait(&status) != running)
		; /* As process 1 we reap orphans too. */
	alarm(0);

	if (timed_out) {
		dprintf(request->streams[STDERR_FILENO], "timed out after %u s\n",
			request->seconds);
		return TIMED_OUT;
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static size_t size_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		err(1, "measuring a stream");
	return status.st_size;
}

static void send_stream(int fd, size_t size)
{
	if (!size)
		return;

	char *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (data == MAP_FAILED)
		err(1, "reading a stream");
	write_all(PORT, data, size);
	munmap(data, size);
}

static void reply(const struct request *request, int status)
{
	int output = request->streams[STDOUT_FILENO], errors = request->streams[STDERR_FILENO];
	size_t output_size = size_of(output), errors_size = size_of(errors);

	dprintf(PORT, "%d %zu %zu\n", status, output_size, errors_size);
	send_stream(output, output_size);
	send_stream(errors, errors_size);
}

int main(void)
{
	signal(SIGALRM, end_command);
	dprintf(PORT, "ready\n");
	for (;;) {
		struct request request;

		read_request(&request);
		reply(&request, run(&request));
		free(request.command);
		for (int i = 0; i < STREAMS; i++)
			close(request.streams[i]);
	}
}
