#include "kernel/fdinfo.h"

#include <fcntl.h>

#include "base/str.h"

void fdinfo_read_at(int directory, const char *path, struct fdinfo *info)
{
	AUTO(close) int file = openat(directory, path, O_RDONLY | O_CLOEXEC);
	const ssize_t length = file < 0 ? 0 : read(file, info->text, sizeof(info->text) - 1);

	info->text[MAX(length, 0)] = '\0';
}

void fdinfo_read(int fd, struct fdinfo *info)
{
	char path[sizeof("/proc/self/fdinfo/") + DIGITS_MAX];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	fdinfo_read_at(AT_FDCWD, path, info);
}

const char *fdinfo_value(const struct fdinfo *info, const char *key)
{
	for (const char *line = info->text; *line; line += strspn(line, "\n")) {
		const char *rest = str_after(line, key);

		if (rest && *rest == ':')
			return rest + 1 + strspn(rest + 1, " \t");
		line += strcspn(line, "\n");
	}
	return NULL;
}

bool fdinfo_number(const struct fdinfo *info, const char *key, uint64_t *number)
{
	const char *value = fdinfo_value(info, key);
	char *end = NULL;

	if (value)
		*number = strtoull(value, &end, 0);
	return end != value;
}

bool fdinfo_identify(const struct fdinfo *info, struct handle *handle)
{
	/* Links come first, since they name their program or map too. */
	static const struct {
		const char *key;
		enum handle_kind kind;
	} keys[] = {
		{ "link_id", HANDLE_LINK },
		{ "prog_id", HANDLE_PROG },
		{ "map_id", HANDLE_MAP },
		{ "btf_id", HANDLE_BTF },
	};
	uint64_t id = 0;

	array_each(row, keys) {
		if (fdinfo_number(info, row->key, &id)) {
			handle->kind = row->kind;
			handle->id = id;
			return true;
		}
	}
	return false;
}
