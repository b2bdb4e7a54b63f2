/* Telling a compiler's other choice of registers and stack slots from a real change. */
#include <ctype.h>

#include "diff/edit.h"

enum { REGISTERS = 11, FRAME = 10, LAST_ARGUMENT = 5 };

/* What the x86 JIT keeps each BPF register in, in 64 and in 32 bits. */
static const char *const x86_names[REGISTERS][2] = {
	{ "%rax", "%eax" },  { "%rdi", "%edi" },  { "%rsi", "%esi" }, { "%rdx", "%edx" },
	{ "%rcx", "%ecx" },  { "%r8", "%r8d" },	  { "%rbx", "%ebx" }, { "%r13", "%r13d" },
	{ "%r14", "%r14d" }, { "%r15", "%r15d" }, { "%rbp", "%ebp" },
};

struct token {
	enum { TOKEN_TEXT, TOKEN_REGISTER, TOKEN_SLOT } kind;
	int64_t number; /* of the register, or the slot's offset */
	bool narrow;
	const char *start;
	size_t length;
};

struct scanner {
	const char *text, *at;
	bool follows_frame_copy; /* "r2 = r10", after which "r2 += -8" names a slot */
};

struct renaming {
	struct table forward, backward;
	struct strings changes;
	bool has_calls;
};

static size_t word_length(const char *text)
{
	size_t length = 1;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static bool read_register(struct token *token)
{
	char *end;

	for (int i = 0; *token->start == '%' && i < 2 * REGISTERS; i++) {
		*token =
			(struct token){ TOKEN_REGISTER, i / 2, i % 2, token->start, token->length };
		if (strlen(x86_names[i / 2][i % 2]) == token->length &&
		    str_after(token->start, x86_names[i / 2][i % 2]))
			return true;
	}
	if (!strchr("rw", *token->start) || !isdigit((unsigned char)token->start[1]))
		return false;
	*token = (struct token){ TOKEN_REGISTER, strtol(token->start + 1, &end, 10),
				 *token->start == 'w', token->start, token->length };
	return end == token->start + token->length && token->number < REGISTERS;
}

static bool is_slot(const struct scanner *scanner, const struct token *token)
{
	const char *end = token->start + token->length;
	size_t before = token->start - scanner->text;

	return *token->start == '-' && isdigit((unsigned char)token->start[1]) &&
	       (str_after(end, "(%rbp)") || (before >= 5 && str_after(token->start - 5, "(r10 ")) ||
		(scanner->follows_frame_copy &&
		 (str_after(scanner->text, "add") || strstr(scanner->text, " += "))));
}

static struct token next_token(struct scanner *scanner)
{
	bool starts_word = isalnum((unsigned char)*scanner->at) || strchr("%-_&", *scanner->at);
	struct token token = { .start = scanner->at,
			       .length = starts_word ? word_length(scanner->at) : 1 };

	if (str_after(scanner->at, "  /* ") || str_after(scanner->at, "map[") ||
	    str_after(scanner->at, "call"))
		token.length = strlen(scanner->at);
	scanner->at += token.length;
	if (is_slot(scanner, &token))
		return (struct token){ TOKEN_SLOT, strtoll(token.start, NULL, 0), false,
				       token.start, token.length };
	return read_register(&token) ?
		       token :
		       (struct token){ .start = token.start, .length = token.length };
}

/* The calling convention gives these a meaning, so another one is another program. */
static bool is_fixed(const struct renaming *renaming, const struct scanner *scanner,
		     const struct token *token)
{
	bool is_assigned = (token->start == scanner->text && str_after(scanner->at, " = ")) ||
			   (str_after(scanner->text, "mov") && !*scanner->at);

	if (token->kind != TOKEN_REGISTER)
		return false;
	return !token->number || token->number == FRAME ||
	       (token->number <= LAST_ARGUMENT && (renaming->has_calls || !is_assigned));
}

static bool pair(struct renaming *renaming, const struct scanner *scanner, struct token old,
		 struct token new)
{
	if (old.kind != new.kind || old.narrow != new.narrow)
		return false;
	if (old.kind == TOKEN_TEXT)
		return old.length == new.length && !memcmp(old.start, new.start, old.length);

	const struct table_entry *known = table_find(&renaming->forward, old.number);
	if (known)
		return (int64_t)known->number == new.number;
	if (table_at(&renaming->backward, new.number)->number++ ||
	    (old.number != new.number &&is_fixed(renaming, scanner, &old)))
		return false;
	table_at(&renaming->forward, old.number)->number = new.number;
	if (old.number != new.number)
		vec_push(renaming->forward.arena, &renaming->changes,
			 str_format(renaming->forward.arena, "%s%.*s -> %.*s",
				    old.kind == TOKEN_SLOT ? "slot " : "", (int)old.length,
				    old.start, (int)new.length, new.start));
	return true;
}

static bool copies_frame(const struct code_line *line)
{
	return str_ends_with(line->key, " = r10") || str_after(line->key, "movq %rbp, ");
}

const char *renaming_between(struct arena *arena, const struct routine *old,
			     const struct routine *new)
{
	enum { SHOWN_MAX = 8 };
	struct renaming renaming = { TABLE(arena), TABLE(arena), { 0 }, false };

	if (old->lines.len != new->lines.len)
		return NULL;
	vec_each(line, &old->lines)
		renaming.has_calls |= str_after(line->key, "call") || strstr(line->key, "skb[");
	for (size_t i = 0; i < old->lines.len; i++) {
		const struct code_line *from = &old->lines.at[i], *to = &new->lines.at[i];
		struct scanner left = { from->key, from->key, i && copies_frame(from - 1) };
		struct scanner right = { to->key, to->key, i && copies_frame(to - 1) };

		while (*left.at && *right.at) {
			const struct token old_token = next_token(&left);

			if (!pair(&renaming, &left, old_token, next_token(&right)))
				return NULL;
		}
		if (*left.at || *right.at || from->target != to->target)
			return NULL;
	}
	if (renaming.changes.len > SHOWN_MAX) {
		renaming.changes.len = SHOWN_MAX;
		vec_push(arena, &renaming.changes, "...");
	}
	return renaming.changes.len ? str_join(arena, &renaming.changes, ", ") : NULL;
}
