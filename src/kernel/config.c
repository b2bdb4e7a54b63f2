#include "kernel/config.h"

#include <sys/utsname.h>
#include <zlib.h>

#include "base/str.h"

DEFINE_AUTO(gzFile, gzclose)

/* zlib reads plain files too. */
static bool read_options(struct arena *arena, const char *path, struct strings *config)
{
	AUTO(gzclose) gzFile file = gzopen(path, "re");
	char line[BUFSIZ];

	*config = (struct strings){ 0 };
	while (file && gzgets(file, line, sizeof(line))) {
		if (str_after(line, "CONFIG_"))
			vec_push(arena, config, str_copy_n(arena, line, strcspn(line, "\r\n")));
	}
	return config->len;
}

struct error *kernel_config_read(struct arena *arena, struct strings *config)
{
	struct utsname system = { 0 };

	uname(&system);

	const char *installed = str_format(arena, "/boot/config-%s", system.release);
	if (read_options(arena, installed, config) ||
	    read_options(arena, "/proc/config.gz", config))
		return NULL;
	return error_new("the kernel's configuration is in neither %s nor /proc/config.gz",
			 installed);
}

const char *kernel_config_value(const struct strings *config, const char *name)
{
	vec_each(line, config) {
		const char *rest = str_after(*line, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}
