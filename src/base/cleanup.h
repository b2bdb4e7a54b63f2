/* Handles that close when their scope ends: `AUTO(close) int fd = open(...);` */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* `unused`, because clang before 15 does not count the release as a use. */
#define AUTO(release) __attribute__((cleanup(auto_##release), unused))

/* Makes AUTO(release) available for a pointer type. */
#define DEFINE_AUTO(type, release)                      \
	static inline void auto_##release(type *handle) \
	{                                               \
		if (*handle)                            \
			release(*handle);               \
	}

DEFINE_AUTO(FILE *, fclose)
DEFINE_AUTO(DIR *, closedir)

static inline void auto_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void auto_close(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

/* Moves a descriptor out of its AUTO(close) variable. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
