/*
 * Errors are values. A function that can fail returns NULL or an error, which gathers context on
 * its way up; only the command line prints it.
 */
#pragma once

#include "base/cleanup.h"
#include "base/macros.h"

struct out;

struct error {
	int code; /* the errno value behind it, or 0 */
	char *message; /* "context: context: cause" */
	char *hint; /* the next step, or NULL */
	/* Emits what one line cannot say. `details` must live until the command ends. */
	void (*describe)(struct out *out, const void *details);
	const void *details;
};

#define FRESH_ERROR MUST_CHECK __attribute__((returns_nonnull))

FRESH_ERROR PRINTF(1, 2) struct error *error_new(const char *format, ...);
/* "what was being done: strerror(code)". The sign of `code` does not matter. */
FRESH_ERROR PRINTF(2, 3) struct error *error_sys(int code, const char *format, ...);
/* Puts "context: " in front of the message. */
FRESH_ERROR PRINTF(2, 3) struct error *error_context(struct error *error, const char *format, ...);
/* Says what to do about it, in place of any earlier advice. */
FRESH_ERROR PRINTF(2, 3) struct error *error_hint(struct error *error, const char *format, ...);

void error_free(struct error *error);
DEFINE_AUTO(struct error *, error_free)

/* For a step that may fail harmlessly: drops the error and tells whether there was one. */
bool failed(struct error *error);

/* Returns the error of `call`, if any. Further arguments are a format that adds context. */
#define TRY(call, ...)                                                                       \
	do {                                                                                 \
		struct error *tried_ = (call);                                               \
		if (tried_)                                                                  \
			return __VA_OPT__(error_context)(tried_ __VA_OPT__(, ) __VA_ARGS__); \
	} while (0)
