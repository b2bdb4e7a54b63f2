#include "base/clock.h"

#include <time.h>

#include "base/interrupt.h"

#define NS_PER_SECOND 1000000000

uint64_t clock_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

double clock_seconds(void)
{
	return (double)clock_ns() / NS_PER_SECOND;
}

void sleep_unless_interrupted(double seconds)
{
	/* A signal that comes just before a nap is noticed after it. */
	const double nap = 0.1, end = clock_seconds() + seconds;

	for (double left; !interrupted() && (left = seconds ? end - clock_seconds() : nap) > 0;)
		nanosleep(&(struct timespec){ .tv_nsec = (long)(MIN(left, nap) * NS_PER_SECOND) },
			  NULL);
}
