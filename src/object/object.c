#include "object/object.h"

#include "base/file.h"
#include "btf/parse.h"
#include "btf/types.h"
#include "object/btf_edit.h"
#include "object/identify.h"
#include "object/internal.h"

static uint64_t declaration_key(unsigned int kind, const char *name)
{
	return hash_str(kind, name);
}

uint32_t object_declaration(const struct object *object, unsigned int kind, const char *name)
{
	const struct table_entry *entry =
		table_find(&object->declarations, declaration_key(kind, name));

	return entry && str_equal(btf_name_of(object->btf, entry->number), name) ? entry->number :
										   0;
}

void object_declare(struct object *object, unsigned int kind, const char *name, uint32_t id)
{
	table_at(&object->declarations, declaration_key(kind, name))->number = id;
}

static struct error *read_btf(struct object *object)
{
	const struct section *section = elf_section_named(&object->elf, ".BTF");

	if (!section)
		return NULL;
	TRY(btf_from_bytes(object->arena, section_bytes(section), NULL, &object->btf));
	if (btf_is_big_endian(object->btf) != object->elf.big_endian)
		return error_new("its byte order is not the file's");
	btf__set_pointer_size(object->btf, sizeof(uint64_t));
	for (uint32_t id = btf__type_cnt(object->btf) - 1; id; id--) {
		const struct btf_type *type = btf_type_of(object->btf, id);

		if (btf_is_var(type) || btf_is_func(type) || btf_is_datasec(type))
			object_declare(object, btf_kind(type), btf_name_of(object->btf, id), id);
		/* GCC 12 makes one for each function pointer, and the kernel refuses them. */
		if (btf_is_func(type) && !type->name_off)
			object_retire_type(object, id);
	}
	return NULL;
}

static int in_file_order(const void *a, const void *b)
{
	const struct symbol *left = *(struct symbol *const *)a, *right = *(struct symbol *const *)b;

	return COMPARE(left->section->index, right->section->index) ?:
		       COMPARE(left->value, right->value)	    ?:
		       COMPARE(left->index, right->index);
}

/* A symbol with no type, inside one that has a size, is a label in it. */
static void drop_labels(struct symbol_list *symbols)
{
	const struct symbol *last = NULL;
	size_t kept = 0;

	vec_each(each, symbols) {
		struct symbol *symbol = *each;

		if (symbol->type == STT_NOTYPE && last && last->section == symbol->section &&
		    symbol->value - last->value < last->size)
			continue;
		last = symbols->at[kept++] = symbol;
	}
	symbols->len = kept;
}

struct symbol_list symbols_in(const struct object *object,
			      bool (*wanted)(const struct section *section), uint8_t type)
{
	struct symbol_list found = { 0 };

	vec_each(each, &object->elf.symbols) {
		struct symbol *symbol = *each;
		/* Assembly and old compilers give their global symbols no type. */
		bool untyped = symbol->type == STT_NOTYPE && symbol->bind != STB_LOCAL;

		if (symbol->section && (symbol->type == type || untyped) && wanted(symbol->section))
			vec_push(object->arena, &found, symbol);
	}
	vec_sort(&found, in_file_order);
	drop_labels(&found);
	return found;
}

/* As libbpf has it, what is in .text is a subprogram, unless it is the only function. */
static void find_programs(struct object *object)
{
	const struct symbol_list functions = symbols_in(object, section_is_code, STT_FUNC);

	vec_each(each, &functions) {
		struct symbol *symbol = *each;

		if (functions.len == 1 || !str_equal(symbol->section->name, ".text"))
			vec_push(object->arena, &object->programs,
				 (struct program){
					 symbol->name, symbol,
					 object_declaration(object, BTF_KIND_FUNC, symbol->name) });
	}
}

static struct error *read_parts(struct object *object)
{
	TRY(elf_decode(object->arena, object->image, &object->elf));
	TRY(read_btf(object), "section .BTF");
	vec_each(section, &object->elf.sections)
		if (section_is_code(*section) && (*section)->size)
			vec_push(object->arena, &object->code,
				 (struct code_section){ .section = *section });
	TRY(ext_decode(object), "section .BTF.ext");

	const struct section *license = elf_section_named(&object->elf, "license");
	if (license && license->data)
		object->license =
			str_copy_n(object->arena, (const char *)license->data, license->size);
	find_programs(object);
	find_globals(object);
	find_externs(object);
	find_maps(object);
	return NULL;
}

struct error *object_from_bytes(struct arena *arena, const char *path, struct bytes image,
				struct object *object)
{
	*object = (struct object){ .arena = arena,
				   .path = path,
				   .image = image,
				   .declarations = TABLE(arena),
				   .retired = TABLE(arena) };
	TRY(object_identify(path, image));

	struct error *error = read_parts(object);
	if (error && !error->hint)
		error = error_hint(error, "the object is damaged; build or copy it again");
	return error ? error_context(error, "%s", path) : NULL;
}

struct error *object_from_file(struct arena *arena, const struct object_file *file,
			       struct object *object)
{
	struct bytes image = file->image;

	if (!image.at)
		TRY(file_read(arena, file->path, &image));
	return object_from_bytes(arena, file->path, image, object);
}

const char *object_name(const struct object *object)
{
	const char *base = str_equal(object->path, "-") ? "stdin" : str_basename(object->path);

	return str_copy_n(object->arena, base, strcspn(base, "."));
}

static int by_section(const void *section, const void *globals)
{
	return COMPARE(((const struct section *)section)->index,
		       ((const struct global_section *)globals)->section->index);
}

struct global_section *object_globals_of(const struct object *object, const struct section *section)
{
	if (!section || !object->globals.len)
		return NULL;
	return bsearch(section, object->globals.at, object->globals.len,
		       sizeof(*object->globals.at), by_section);
}

struct error *object_check_maps(const struct object *object)
{
	vec_each(map, &object->maps)
		if (map->fault)
			return error_hint(
				error_new("%s: map '%s': %s", object->path, map->name, map->fault),
				"%s", map->remedy);
	return NULL;
}

bool object_is_gpl(const struct object *object)
{
	static const char *const licenses[] = {
		"GPL",		"GPL v2",	"GPL and additional rights",
		"Dual BSD/GPL", "Dual MIT/GPL", "Dual MPL/GPL",
	};

	array_each(known, licenses)
		if (object->license && str_equal(object->license, *known))
			return true;
	return false;
}
