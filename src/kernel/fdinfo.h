/* What /proc says about a descriptor: lines of "key:\tvalue". */
#pragma once

#include "kernel/handle.h"

struct fdinfo {
	char text[4096];
};

/* Of one of our own descriptors. What cannot be read is empty. */
void fdinfo_read(int fd, struct fdinfo *info);
/* The same from a file of any process's fdinfo directory. */
void fdinfo_read_at(int directory, const char *path, struct fdinfo *info);

/* Where the key's value starts, or NULL. It ends with its line. */
const char *fdinfo_value(const struct fdinfo *info, const char *key);
bool fdinfo_number(const struct fdinfo *info, const char *key, uint64_t *number);
/* Sets the handle's kind and id, if the descriptor is of a BPF object. */
bool fdinfo_identify(const struct fdinfo *info, struct handle *handle);
