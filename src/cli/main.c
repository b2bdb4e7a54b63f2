#include <signal.h>

#include "cli/run.h"

int main(int argc, char **argv)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct kernel kernel = { .arena = arena };
	const struct strings line = { .at = (const char **)argv + 1, .len = MAX(argc, 1) - 1 };

	/* As write errors, these let a command clean up after itself. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return (int)run_line(&kernel, &(struct options){ 0 }, &line);
}
