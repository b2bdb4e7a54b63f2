#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/arena.h"

/* Formats the variable arguments that follow `format` into a new string. */
#define FORMAT_ARGS(format)                               \
	({                                                \
		va_list args_;                            \
		char *text_;                              \
		va_start(args_, format);                  \
		if (vasprintf(&text_, format, args_) < 0) \
			out_of_memory();                  \
		va_end(args_);                            \
		text_;                                    \
	})

static struct error *make(int code, char *message)
{
	struct error *error = calloc(1, sizeof(*error));

	if (!error)
		out_of_memory();
	error->code = code;
	error->message = message;
	return error;
}

static char *join(const char *context, const char *cause)
{
	char *joined;

	if (asprintf(&joined, "%s: %s", context, cause) < 0)
		out_of_memory();
	return joined;
}

struct error *error_new(const char *format, ...)
{
	return make(0, FORMAT_ARGS(format));
}

struct error *error_sys(int code, const char *format, ...)
{
	/* The kernel's own ENOTSUPP reaches user space from bpf(2), and libc has no text for it. */
	enum { KERNEL_ENOTSUPP = 524 };
	AUTO(free) char *context = FORMAT_ARGS(format);

	code = abs(code) == KERNEL_ENOTSUPP ? EOPNOTSUPP : abs(code);
	return make(code, join(context, strerror(code)));
}

struct error *error_context(struct error *error, const char *format, ...)
{
	AUTO(free) char *context = FORMAT_ARGS(format);
	AUTO(free) char *cause = error->message;

	error->message = join(context, cause);
	return error;
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	AUTO(free) char *earlier = error->hint;

	error->hint = FORMAT_ARGS(format);
	return error;
}

void error_free(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->hint);
	free(error);
}

bool failed(struct error *error)
{
	bool there_was_one = error;

	error_free(error);
	return there_was_one;
}
