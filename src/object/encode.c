/* An object as a file again. */
#include "btf/types.h"
#include "object/parts.h"
#include "out/libbpf_log.h"

static void free_btf(void *btf)
{
	btf__free(btf);
}

/* A copy has only the strings that types use, and so none of the old lines and paths. */
static struct error *copy_types(const struct object *object, struct btf **copy)
{
	*copy = btf__new_empty();
	if (!*copy)
		out_of_memory();
	arena_defer(object->arena, free_btf, *copy);
	btf__set_endianness(*copy, btf__endianness(object->btf));
	if (btf__add_btf(*copy, object->btf) < 0)
		return libbpf_error(errno, "copying its types");
	return NULL;
}

static int by_offset(const void *a, const void *b)
{
	const struct btf_var_secinfo *left = a, *right = b;

	return COMPARE(left->offset, right->offset) ?: COMPARE(left->type, right->type);
}

/* The compiler leaves sizes and offsets to relocations. With the numbers in place, none is needed.
 */
static void settle_datasecs(const struct object *object, struct btf *btf)
{
	struct table symbols = TABLE(object->arena);

	vec_each(symbol, &object->elf.symbols)
		if ((*symbol)->section && !(*symbol)->section->dropped)
			table_at_name(&symbols, (*symbol)->name)->pointer = *symbol;
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		struct btf_type *type = (struct btf_type *)btf_type_of(btf, id);
		const struct section *section =
			btf_is_datasec(type) ?
				elf_section_named(&object->elf, btf_name_of(btf, id)) :
				NULL;

		if (!section)
			continue;
		type->size = section->size;
		for (int i = 0; i < btf_vlen(type); i++) {
			struct btf_var_secinfo *entry = &btf_var_secinfos(type)[i];
			const struct btf_type *var = btf_type_of(btf, entry->type);
			const struct table_entry *found =
				table_find_name(&symbols, btf_name_of(btf, entry->type));
			const struct symbol *symbol = found ? found->pointer : NULL;

			/* Statics have their offsets already, and linked ones may share a name. */
			if (symbol && symbol->section == section && btf_is_var(var) &&
			    btf_var(var)->linkage != BTF_VAR_STATIC)
				entry->offset = symbol->value;
		}
		qsort(btf_var_secinfos(type), btf_vlen(type), sizeof(struct btf_var_secinfo),
		      by_offset);
	}
}

static void replace_section(struct elf *elf, const char *name, struct bytes content)
{
	struct section *section =
		elf_section_named(elf, name) ?:
			elf_add_section(elf, (struct section){ .name = name, .align = 4 });

	section_set_bytes(section, content.at, content.len);
	section->flags = 0;
	section->relocs.len = 0;
	section->dropped = !content.len;
}

static struct error *encode_btf(struct object *object, enum keep keep)
{
	struct bytes ext = { 0 };
	struct btf *btf = NULL;
	uint32_t size = 0;

	TRY(copy_types(object, &btf));
	settle_datasecs(object, btf);
	TRY(ext_encode(object, btf, keep, &ext));

	const uint8_t *raw = btf__raw_data(btf, &size);
	if (!raw)
		return libbpf_error(errno, "encoding its types");
	replace_section(&object->elf, ".BTF", (struct bytes){ raw, size });
	replace_section(&object->elf, ".BTF.ext", ext);
	return NULL;
}

struct error *object_encode(struct object *object, enum keep keep, struct bytes *image)
{
	vec_each(section, &object->elf.sections)
		if (keep != KEEP_ALL && section_is_debug(*section))
			(*section)->dropped = true;
	vec_each(symbol, &object->elf.symbols)
		if (keep == KEEP_NO_PATHS && (*symbol)->type == STT_FILE)
			(*symbol)->name = str_basename((*symbol)->name);
	if (object->btf)
		TRY(encode_btf(object, keep), "%s", object->path);
	TRY(elf_encode(&object->elf, image), "%s", object->path);
	return NULL;
}
