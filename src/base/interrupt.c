#include "base/interrupt.h"

#include <signal.h>

static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t caught;
static int catchers;

static void remember(int signal UNUSED)
{
	caught = true;
}

static void restore(void *handle)
{
	const struct sigaction *before = handle;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &before[i], NULL);
	if (--catchers == 0)
		caught = false;
}

void interrupt_catch(struct arena *arena)
{
	struct sigaction *before = NEW_ARRAY(arena, struct sigaction, ARRAY_SIZE(signals));
	const struct sigaction action = { .sa_handler = remember };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, &before[i]);
	catchers++;
	arena_defer(arena, restore, before);
}

bool interrupted(void)
{
	return caught;
}
