/* Decoding an object's code and encoding it again, on generated objects. */
#include "tests/lib/unit.h"

#include "base/str.h"
#include "object/code.h"

enum { SEEDS = 300, FUNCTIONS = 6, STEPS = 12, VARIABLES = 4, VARIABLE_SIZE = 16 };
/* Every step takes two slots, so that any step can be jumped to. */
enum { STEP_SIZE = 2 * BPF_SLOT_SIZE, FUNCTION_SIZE = STEPS * STEP_SIZE };
/* The first half of the functions are subprograms, and each of the rest has a section. */
enum { SUBPROGRAMS = FUNCTIONS / 2 };

struct maker {
	struct elf elf;
	uint64_t state;
	struct symbol *functions[FUNCTIONS], *variables[VARIABLES];
	struct symbol *text, *data, *external;
};

static uint32_t below(struct maker *maker, uint32_t limit)
{
	maker->state = maker->state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (maker->state >> 32) % limit;
}

static struct symbol *add_section(struct maker *maker, const char *name, uint64_t flags,
				  size_t size)
{
	struct section *section = elf_add_section(
		&maker->elf, (struct section){ .name = name, .flags = SHF_ALLOC | flags });

	section_set_bytes(section, arena_alloc(maker->elf.arena, size, 1), size);
	return elf_add_symbol(
		&maker->elf,
		(struct symbol){ .name = "", .section = section, .type = STT_SECTION });
}

static struct symbol *add_symbol(struct maker *maker, const struct symbol *home, uint8_t type,
				 size_t index, size_t size)
{
	const struct symbol symbol = {
		.name = str_format(maker->elf.arena, "s%zu", maker->elf.symbols.len),
		.section = home->section,
		.type = type,
		.bind = below(maker, 2) ? STB_GLOBAL : STB_LOCAL,
		.value = index * size,
		.size = size,
	};

	return elf_add_symbol(&maker->elf, symbol);
}

/* As a compiler would: a static through its section, and within one section with no relocation. */
static void refer(struct maker *maker, struct section *section, uint64_t offset, struct bpf_op *op,
		  struct symbol *target)
{
	const bool is_call = op->code == ISA_CALL;

	if (target->bind == STB_LOCAL) {
		op->imm += (int32_t)target->value / (is_call ? BPF_SLOT_SIZE : 1);
		if (is_call && target->section == section) {
			op->imm -= (int32_t)offset / BPF_SLOT_SIZE;
			return;
		}
		target = target->type == STT_FUNC ? maker->text : maker->data;
	}
	vec_push(maker->elf.arena, &section->relocs,
		 (struct reloc){ offset, target, .type = is_call ? R_BPF_64_32 : R_BPF_64_64 });
}

static struct bpf_op any_op(struct maker *maker, struct section *section, uint64_t offset)
{
	const int distance = 2 * ((int)below(maker, STEPS) - (int)(offset / STEP_SIZE % STEPS)) - 1;
	const int32_t number = (int32_t)below(maker, UINT32_MAX);
	struct bpf_op wide = { .code = ISA_LOAD_IMM64, .dst = below(maker, 10) };
	struct bpf_op call = { .code = ISA_CALL, .src = BPF_PSEUDO_CALL, .imm = -1 };

	switch (below(maker, 9)) {
	case 0:
		return (struct bpf_op){ BPF_JMP | BPF_JGT, wide.dst, .off = (int16_t)distance,
					.imm = number };
	case 1:
		return (struct bpf_op){ BPF_JMP32 | BPF_JA, .imm = distance };
	case 2:
		return (struct bpf_op){ ISA_CALL, .imm = (int32_t)below(maker, 300) };
	case 3:
		return (struct bpf_op){ ISA_LOAD_IMM64, wide.dst, .imm = number,
					.imm_high = ~number };
	case 4:
		refer(maker, section, offset, &call, maker->functions[below(maker, SUBPROGRAMS)]);
		return call;
	case 5:
		refer(maker, section, offset, &call, maker->external);
		return call;
	case 6:
		refer(maker, section, offset, &wide, maker->functions[below(maker, SUBPROGRAMS)]);
		return wide;
	case 7:
		wide.imm = (int32_t)below(maker, VARIABLE_SIZE);
		refer(maker, section, offset, &wide, maker->variables[below(maker, VARIABLES)]);
		return wide;
	default:
		return (struct bpf_op){ BPF_ALU64 | below(maker, 16) << 4, wide.dst,
					below(maker, 16), .imm = number };
	}
}

static void fill(struct maker *maker, const struct symbol *function)
{
	for (uint64_t at = function->value; at < function->value + FUNCTION_SIZE; at += STEP_SIZE) {
		const struct bpf_op op = any_op(maker, function->section, at);
		const struct bpf_op padding = { .code = BPF_JMP | BPF_EXIT };
		uint8_t *to = (uint8_t *)function->section->data + at;

		if (bpf_op_encode(&op, maker->elf.big_endian, to) < STEP_SIZE)
			bpf_op_encode(&padding, maker->elf.big_endian, to + BPF_SLOT_SIZE);
	}
}

static struct bytes generate(struct arena *arena, uint64_t seed)
{
	struct maker maker = { .elf = { .arena = arena, .big_endian = seed % 2 }, .state = seed };
	struct bytes image;

	maker.text =
		add_section(&maker, ".text", SHF_EXECINSTR, (size_t)SUBPROGRAMS * FUNCTION_SIZE);
	maker.data = add_section(&maker, ".data", SHF_WRITE, (size_t)VARIABLES * VARIABLE_SIZE);
	maker.external =
		elf_add_symbol(&maker.elf, (struct symbol){ .name = "far", .bind = STB_GLOBAL });
	for (size_t i = 0; i < VARIABLES; i++)
		maker.variables[i] = add_symbol(&maker, maker.data, STT_OBJECT, i, VARIABLE_SIZE);
	for (size_t i = 0; i < SUBPROGRAMS; i++)
		maker.functions[i] = add_symbol(&maker, maker.text, STT_FUNC, i, FUNCTION_SIZE);
	for (size_t i = SUBPROGRAMS; i < FUNCTIONS; i++) {
		const struct symbol *home = add_section(&maker, str_format(arena, "p%zu", i),
							SHF_EXECINSTR, FUNCTION_SIZE);

		maker.functions[i] = add_symbol(&maker, home, STT_FUNC, 0, FUNCTION_SIZE);
	}
	array_each(function, maker.functions)
		fill(&maker, *function);
	assert_null(elf_encode(&maker.elf, &image));
	return image;
}

static struct listing decode(struct arena *arena, struct bytes image, struct object *object)
{
	struct listing listing;

	assert_null(object_from_bytes(arena, "generated", image, object));
	object_listing(object, &listing);
	assert_int_equal(listing.functions.len, FUNCTIONS);
	return listing;
}

static void assert_same(const struct function *old, const struct function *new, bool moved)
{
	assert_string_equal(old->name, new->name);
	assert_int_equal(old->insns.len, new->insns.len);
	for (size_t i = 0; i < old->insns.len; i++) {
		const struct insn *a = &old->insns.at[i], *b = &new->insns.at[i];

		assert_int_equal(a->target, b->target);
		assert_int_equal(!a->ref, !b->ref);
		if (a->ref) {
			assert_int_equal(a->ref->kind, b->ref->kind);
			assert_string_equal(a->ref->name, b->ref->name);
			assert_int_equal(a->ref->addend, b->ref->addend);
		}
		if (!moved || !insn_symbol(a))
			assert_memory_equal(a->bytes, b->bytes, a->size);
	}
}

/* To move them, the functions are reversed and put into one section. */
static void round_trip(uint64_t seed, bool move)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct bytes image = generate(arena, seed);
	struct object object, again;
	const struct listing before = decode(arena, image, &object);
	struct listing edited = { .arena = arena };

	for (size_t i = 0; i < FUNCTIONS; i++) {
		vec_push(arena, &edited.functions,
			 before.functions.at[move ? FUNCTIONS - 1 - i : i]);
		if (move)
			edited.functions.at[i].section = "merged";
	}
	assert_null(object_set_code(&object, &edited));
	assert_null(object_encode(&object, KEEP_ALL, &image));

	const struct listing after = decode(arena, image, &again);
	for (size_t i = 0; i < FUNCTIONS; i++)
		assert_same(&edited.functions.at[i], &after.functions.at[i], move);
}

static void code_that_stays_keeps_its_bytes(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		round_trip(seed, false);
}

static void code_that_moves_keeps_its_meaning(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		round_trip(seed, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_that_stays_keeps_its_bytes),
		cmocka_unit_test(code_that_moves_keeps_its_meaning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
