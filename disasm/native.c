#include <capstone.h>
#include <ctype.h>

#include "disasm/native_arch.h"

struct arch {
	const char *name;
	const char *aliases;
	cs_arch family;
	unsigned int mode;
	uint8_t unit; /* the size of the shortest instruction */
	const struct native_rules *rules;
	const struct native_flow_words *words;
};

#define BIG CS_MODE_BIG_ENDIAN

static const struct arch arches[] = {
	{ "x86_64", "x86-64 amd64 x64", CS_ARCH_X86, CS_MODE_64, 1, &x86_64_rules, NULL },
	{ "i386", "i486 i586 i686 x86", CS_ARCH_X86, CS_MODE_32, 1, &text_rules, &i386_words },
	{ "arm64", "aarch64", CS_ARCH_ARM64, CS_MODE_ARM, 4, &arm64_rules, NULL },
	{ "arm", "arm32 armv7l armhf armel", CS_ARCH_ARM, CS_MODE_ARM, 4, &text_rules, &arm_words },
	{ "ppc64", "powerpc64", CS_ARCH_PPC, CS_MODE_64 | BIG, 4, &text_rules, &ppc_words },
	{ "ppc64le", "ppc64el powerpc64le", CS_ARCH_PPC, CS_MODE_64, 4, &text_rules, &ppc_words },
	{ "s390x", "s390 systemz", CS_ARCH_SYSZ, BIG, 2, &text_rules, &s390_words },
	{ "mips", "mips32", CS_ARCH_MIPS, CS_MODE_MIPS32 | BIG, 4, &text_rules, &mips32_words },
	{ "mipsel", "mipsle", CS_ARCH_MIPS, CS_MODE_MIPS32, 4, &text_rules, &mips32_words },
	{ "mips64", "", CS_ARCH_MIPS, CS_MODE_MIPS64 | BIG, 4, &text_rules, &mips64_words },
	{ "mips64el", "mips64le", CS_ARCH_MIPS, CS_MODE_MIPS64, 4, &text_rules, &mips64_words },
	{ "sparc64", "sparcv9", CS_ARCH_SPARC, CS_MODE_V9 | BIG, 4, &text_rules, &sparc_words },
#if CS_API_MAJOR >= 5
	{ "riscv64", "riscv", CS_ARCH_RISCV, CS_MODE_RISCV64 | CS_MODE_RISCVC, 2, &text_rules,
	  &riscv_words },
#endif
};

#if defined(__x86_64__)
#define HOST_ARCH "x86_64"
#elif defined(__i386__)
#define HOST_ARCH "i386"
#elif defined(__aarch64__)
#define HOST_ARCH "arm64"
#elif defined(__arm__)
#define HOST_ARCH "arm"
#elif defined(__powerpc64__)
#define HOST_ARCH (HOST_IS_BIG_ENDIAN ? "ppc64" : "ppc64le")
#elif defined(__s390x__)
#define HOST_ARCH "s390x"
#elif defined(__mips64)
#define HOST_ARCH (HOST_IS_BIG_ENDIAN ? "mips64" : "mips64el")
#elif defined(__mips__)
#define HOST_ARCH (HOST_IS_BIG_ENDIAN ? "mips" : "mipsel")
#elif defined(__sparc__)
#define HOST_ARCH "sparc64"
#elif defined(__riscv)
#define HOST_ARCH "riscv64"
#elif defined(__loongarch__)
#define HOST_ARCH "loongarch64"
#else
#define HOST_ARCH "unknown"
#endif

enum {
	RECENT_BITS = 12,
	OPERANDS_MAX = 16,
	RUN_MAX = 24, /* more instructions than any constant takes to build */
};

struct native_decoder {
	struct arena *arena;
	const struct arch *arch;
	enum syntax syntax;
	csh handle;
	cs_insn *insn;
};

static const struct arch *find_arch(struct arena *arena, const char *name)
{
	array_each(arch, arches) {
		struct strings aliases = str_split(arena, arch->aliases, " ");

		if ((str_equal(arch->name, name) || strings_contain(&aliases, name)) &&
		    cs_support(arch->family))
			return arch;
	}
	return NULL;
}

struct strings native_arch_names(struct arena *arena)
{
	struct strings names = { 0 };

	array_each(arch, arches) {
		if (cs_support(arch->family))
			vec_push(arena, &names, arch->name);
	}
	return names;
}

const char *native_library_version(struct arena *arena)
{
	int major, minor;

	cs_version(&major, &minor);
	return str_format(arena, "%d.%d", major, minor);
}

static struct error *unknown_arch(struct arena *arena, const char *name)
{
	struct strings names = native_arch_names(arena);
	bool needs_newer = CS_API_MAJOR < 5 && str_after(name, "riscv");

	return error_hint(error_new("capstone %s cannot disassemble the architecture '%s'",
				    native_library_version(arena), name),
			  "%sthis build knows %s",
			  needs_newer ? "RISC-V needs a build with capstone 5; " : "",
			  str_join(arena, &names, ", "));
}

static void close_decoder(void *handle)
{
	struct native_decoder *decoder = handle;

	cs_free(decoder->insn, 1);
	cs_close(&decoder->handle);
}

struct error *native_open(struct arena *arena, const char *arch, enum syntax syntax,
			  struct native_decoder **decoder)
{
	const char *name = arch ? arch : HOST_ARCH;
	struct native_decoder *new = NEW(arena, struct native_decoder);

	*new = (struct native_decoder){ arena, find_arch(arena, name), .syntax = syntax };
	if (!new->arch)
		return unknown_arch(arena, name);

	cs_err status = cs_open(new->arch->family, new->arch->mode, &new->handle);

	if (status != CS_ERR_OK)
		return error_new("starting capstone for %s: %s", name, cs_strerror(status));
	new->insn = cs_malloc(new->handle);
	if (!new->insn)
		out_of_memory();
	arena_defer(arena, close_decoder, new);
	if (new->arch->family == CS_ARCH_X86 &&
	    syntax == SYNTAX_ATT &&cs_option(new->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT) !=
		    CS_ERR_OK)
		return error_hint(error_new("this capstone was built without AT&T syntax"),
				  "use --syntax intel");
	*decoder = new;
	return NULL;
}

const char *native_arch(const struct native_decoder *decoder)
{
	return decoder->arch->name;
}

/* The end of the operand at `text`: a comma outside brackets, or the end of the text. */
static char *operand_end(char *text)
{
	for (int depth = 0; *text && (*text != ',' || depth > 0); text++) {
		if (*text == '(' || *text == '[' || *text == '{')
			depth++;
		else if (*text == ')' || *text == ']' || *text == '}')
			depth--;
	}
	return text;
}

static void set_operands(struct arena *arena, struct native_op *op, const char *const *operands)
{
	op->operands = NEW_ARRAY(arena, const char *, op->operand_count);
	for (size_t i = 0; i < op->operand_count; i++)
		op->operands[i] = operands[i];
}

void native_set_text(struct arena *arena, struct native_op *op, const char *mnemonic,
		     const char *operands)
{
	const char *found[OPERANDS_MAX] = { 0 };
	char *at = str_copy(arena, operands);

	op->mnemonic = mnemonic;
	op->operand_count = 0;
	for (at += strspn(at, " \t"); *at; at += strspn(at, " \t")) {
		found[op->operand_count++] = at;
		at = operand_end(at);
		if (!*at || op->operand_count == OPERANDS_MAX)
			break;
		*at++ = '\0';
	}
	set_operands(arena, op, found);
}

bool native_disassemble(const struct native_function *function, struct bytes code,
			struct native_op *op)
{
	cs_insn *insn = function->decoder->insn;
	uint64_t offset = op->offset;

	if (!cs_disasm_iter(function->decoder->handle, &code.at, &code.len, &offset, insn))
		return false;
	op->size = insn->size;
	native_set_text(function->arena, op, str_copy(function->arena, insn->mnemonic),
			insn->op_str);
	return true;
}

static void show_as_bytes(struct arena *arena, size_t size, struct native_op *op)
{
	struct buf text = BUF(arena);

	for (size_t i = 0; i < size; i++)
		buf_format(&text, "0x%02x,", op->bytes[i]);
	native_set_text(arena, op, ".byte", buf_text(&text));
	op->size = size;
	op->undecoded = true;
}

static void decode_one(const struct native_function *function, struct bytes rest,
		       struct native_op *op)
{
	const struct arch *arch = function->decoder->arch;

	if (arch->rules->decode && arch->rules->decode(function, rest, op))
		return;
	if (!native_disassemble(function, rest, op))
		show_as_bytes(function->arena, MIN(arch->unit, rest.len), op);
}

/*
 * Jited code repeats itself, and capstone is slow. `recent` finds an earlier instruction by its
 * first bytes; since no instruction is the start of another, one that matches whole is the same.
 */
static const struct native_op *find_twin(uint32_t *recent, const struct native_ops *ops,
					 struct bytes rest)
{
	uint32_t start;

	if (rest.len < sizeof(start))
		return NULL;
	memcpy(&start, rest.at, sizeof(start));

	uint32_t *slot = &recent[start * 0x9e3779b1U >> (32 - RECENT_BITS)];
	const struct native_op *twin = *slot < ops->len ? &ops->at[*slot] : NULL;

	*slot = ops->len;
	if (!twin || twin->flow != FLOW_NEXT || twin->undecoded || twin->size > rest.len)
		return NULL;
	return memcmp(twin->bytes, rest.at, twin->size) == 0 ? twin : NULL;
}

static struct native_function function_at(struct native_decoder *decoder, uint64_t address)
{
	return (struct native_function){ decoder, decoder->arena, decoder->syntax, address,
					 decoder->arch->words };
}

struct native_ops native_decode(struct native_decoder *decoder, struct bytes code, uint64_t address)
{
	const struct native_rules *rules = decoder->arch->rules;
	struct native_function function = function_at(decoder, address);
	uint32_t recent[1 << RECENT_BITS] = { 0 };
	struct native_ops ops = { 0 };

	vec_reserve(decoder->arena, &ops, code.len / 4);
	for (size_t offset = 0; offset < code.len; offset += vec_last(&ops)->size) {
		struct bytes rest = { code.at + offset, code.len - offset };
		struct native_op op = { .bytes = rest.at, .offset = offset };
		const struct native_op *twin =
			rules->has_movable_text ? find_twin(recent, &ops, rest) : NULL;

		if (twin) {
			op.mnemonic = twin->mnemonic;
			op.size = twin->size;
			op.operand_count = twin->operand_count;
			set_operands(decoder->arena, &op, twin->operands);
		} else {
			decode_one(&function, rest, &op);
		}
		vec_push(decoder->arena, &ops, op);
		if (!op.undecoded)
			rules->analyse(&function, &ops);
	}
	return ops;
}

/* For each byte of the function, whether something jumps there. */
static const bool *find_targets(const struct native_function *function,
				const struct native_ops *ops)
{
	size_t size = vec_last(ops)->offset + vec_last(ops)->size;
	bool *is_target = NEW_ARRAY(function->arena, bool, size);

	vec_each(op, ops) {
		if (op->value_kind == VALUE_TARGET && op->value - function->address < size)
			is_target[op->value - function->address] = true;
	}
	return is_target;
}

/* An instruction's size must fit its field, however many it stands for. */
static struct native_run run_at(const struct native_ops *ops, size_t start, size_t end)
{
	struct native_run run = { &ops->at[start], MIN(end - start, (size_t)RUN_MAX) };

	while (run.at[run.len - 1].offset + run.at[run.len - 1].size - run.at->offset > UINT8_MAX)
		run.len--;
	return run;
}

static void fold_all(const struct native_function *function, struct native_ops *ops)
{
	const bool *is_target = find_targets(function, ops);
	size_t kept = 0;

	for (size_t i = 0, end = 0; i < ops->len;) {
		while (end < ops->len && (end <= i || !is_target[ops->at[end].offset]))
			end++;

		struct native_run run = run_at(ops, i, end);
		struct native_op folded = { .offset = run.at->offset };
		size_t count = function->decoder->arch->rules->fold(function, run, &folded);

		if (count) {
			folded.bytes = run.at->bytes;
			folded.offset = run.at->offset;
			folded.size =
				run.at[count - 1].offset + run.at[count - 1].size - folded.offset;
		}
		ops->at[kept++] = count ? folded : *run.at;
		i += MAX(count, 1);
	}
	ops->len = kept;
}

void native_normalise(struct native_decoder *decoder, struct native_ops *ops, uint64_t address)
{
	const struct native_rules *rules = decoder->arch->rules;
	struct native_function function = function_at(decoder, address);

	if (ops->len && rules->unpatch)
		rules->unpatch(&function, ops);
	if (ops->len && rules->fold)
		fold_all(&function, ops);
}

const char *native_name_operand(const struct native_decoder *decoder, const struct native_op *op,
				const char *name)
{
	const char *operand = op->operands[op->value_operand];
	int sigil = *operand == '$' || *operand == '#';

	if (op->value_kind == VALUE_MEMORY && decoder->arch->family == CS_ARCH_X86)
		return x86_name_memory(decoder->arena, operand, name);
	if (!isdigit((uint8_t)operand[sigil]) && !strchr("-.", operand[sigil]))
		return str_format(decoder->arena, "%s <%s>", operand, name);
	if (op->value_kind != VALUE_CONSTANT)
		sigil = 0;
	return str_format(decoder->arena, "%.*s%s", sigil, operand, name);
}
