/* Asking each cause in turn, and reading the verifier's message for them. */
#include <ctype.h>
#include <stdlib.h>

#include "verifier/cause.h"

/* Where two explain one message, the one that knows more about the value comes first. */
static const struct cause *const tables[] = {
	reference_causes, lock_causes,	 packet_causes, pointer_causes,
	bounds_causes,	  misuse_causes, call_causes,	context_causes,
	program_causes,	  limit_causes,	 unset_causes,	plain_causes,
};

static bool contains(const char *text, const char *phrase, const char *end)
{
	while (text && phrase < end) {
		const size_t length = strcspn(phrase, "*|");

		text = memmem(text, strlen(text), phrase, length);
		text = text ? text + length : NULL;
		phrase += length + 1;
	}
	return text;
}

bool said(const struct inquiry *inquiry, const char *phrases)
{
	for (const char *end;; phrases = end + 1) {
		end = strchrnul(phrases, '|');
		if (contains(inquiry->message, phrases, end))
			return true;
		if (!*end)
			return false;
	}
}

bool said_number(const struct inquiry *inquiry, const char *prefix, int64_t *number)
{
	for (const char *at = inquiry->message; *at && (at = strstr(at, prefix)); at++) {
		const char *digits = at + strlen(prefix);
		char *end;
		const int64_t found = strtoll(digits, &end, str_after(digits, "0x") ? 16 : 10);

		if (end != digits) {
			*number = found;
			return true;
		}
	}
	return false;
}

const char *said_word(const struct inquiry *inquiry, const char *prefix)
{
	const char *at = strstr(inquiry->message, prefix);
	size_t length = 0;

	if (!at)
		return NULL;
	at += strlen(prefix);
	while (isalnum((uint8_t)at[length]) || at[length] == '_')
		length++;
	return length ? str_copy_n(inquiry->arena, at, length) : NULL;
}

int said_register(const struct inquiry *inquiry)
{
	for (const char *at = inquiry->message; *at; at++) {
		const char *argument = str_after(at, "arg#") ?: str_after(at, "arg");
		const char *digits = argument ?: str_after(at, "R");

		if (digits && isdigit((uint8_t)*digits) &&
		    (at == inquiry->message || !isalnum((uint8_t)at[-1]))) {
			const long number = strtol(digits, NULL, 10);

			return number < TRACE_REGISTERS ? number + (argument != NULL) : -1;
		}
	}
	return -1;
}

void headline(struct inquiry *inquiry, const char *format, ...)
{
	struct buf text = BUF(inquiry->arena);
	va_list args;

	buf_format(&text, "%s ", inquiry->program);
	va_start(args, format);
	buf_vformat(&text, format, args);
	va_end(args);
	inquiry->diagnosis->message = buf_text(&text);
}

void advise(struct inquiry *inquiry, const char *format, ...)
{
	struct buf text = BUF(inquiry->arena);
	va_list args;

	va_start(args, format);
	buf_vformat(&text, format, args);
	va_end(args);
	vec_push(inquiry->arena, &inquiry->diagnosis->help, buf_text(&text));
}

static void start_afresh(struct inquiry *inquiry, const char *code, struct mark stop)
{
	*inquiry->diagnosis = (struct diagnosis){ code, .verifier = inquiry->message };
	inquiry->marked[0] = inquiry->last;
	stop.role = MARK_REJECTED;
	stop.label = "the verifier stops here";
	vec_push(inquiry->arena, &inquiry->diagnosis->marks, stop);
	headline(inquiry, "is rejected, for a cause that bpfinspect does not know");
}

struct diagnosis *diagnosis_of(struct arena *arena, const struct trace *trace,
			       const struct suspect *suspect)
{
	const struct suspect known = suspect ? *suspect : (struct suspect){ 0 };
	struct inquiry inquiry = {
		.arena = arena,
		.trace = trace,
		.program = known.name	       ?:
				   trace->name ?:
						 "the program",
		.object = known.object,
		.code = known.code,
		.debug = known.debug,
		.message = trace->message ?: "",
		.last = trace->path.len ? vec_last(&trace->path) : NULL,
		.flow = flow_of(arena, trace),
		.diagnosis = NEW(arena, struct diagnosis),
	};
	const struct mark stop = inquiry.last ? place_of_step(&inquiry, inquiry.last) :
						place_of_slot(&inquiry, trace->slot);

	array_each(table, tables) {
		for (const struct cause *cause = *table; cause->code; cause++) {
			if ((!inquiry.last && !cause->without_path) ||
			    (cause->said && !said(&inquiry, cause->said)))
				continue;
			start_afresh(&inquiry, cause->code, stop);
			if (cause->explain(&inquiry)) {
				mark_callers(&inquiry);
				return inquiry.diagnosis;
			}
		}
	}
	start_afresh(&inquiry, CODE_UNKNOWN, stop);
	return inquiry.diagnosis;
}

const char *mark_role_name(enum mark_role role)
{
	static const char *const names[MARK_ROLES] = { "rejected",    "origin", "check",
						       "invalidated", "branch", "declared" };

	return names[role];
}
