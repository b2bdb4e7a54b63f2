#include "object/elf.h"

#include "base/str.h"

struct section *elf_section_named(const struct elf *elf, const char *name)
{
	vec_each(section, &elf->sections)
		if (!(*section)->dropped && str_equal((*section)->name, name))
			return *section;
	return NULL;
}

struct section *elf_add_section(struct elf *elf, struct section section)
{
	return *vec_push(elf->arena, &elf->sections, CLONE(elf->arena, &section));
}

struct section *elf_need_data_section(struct elf *elf, const char *name)
{
	const struct section section = {
		.name = name, .type = SHT_PROGBITS, .flags = SHF_ALLOC | SHF_WRITE, .align = 8
	};

	return elf_section_named(elf, name) ?: elf_add_section(elf, section);
}

struct symbol *elf_add_symbol(struct elf *elf, struct symbol symbol)
{
	return *vec_push(elf->arena, &elf->symbols, CLONE(elf->arena, &symbol));
}

bool section_is_code(const struct section *section)
{
	return section->type == SHT_PROGBITS && section->flags & SHF_EXECINSTR;
}

bool section_is_debug(const struct section *section)
{
	return !section_is_code(section) &&
	       (str_after(section->name, ".debug_") || str_after(section->name, ".zdebug_") ||
		str_equal(section->name, ".eh_frame"));
}

bool section_is_jump_tables(const struct section *section)
{
	return section && section->data && str_equal(section->name, ".jumptables");
}

struct bytes section_bytes(const struct section *section)
{
	return (struct bytes){ section->data, section->data ? section->size : 0 };
}

void section_set_bytes(struct section *section, const void *data, size_t size)
{
	section->type = SHT_PROGBITS;
	section->data = data;
	section->size = size;
}

const char *symbol_name(const struct symbol *symbol)
{
	return symbol->type == STT_SECTION && symbol->section ? symbol->section->name :
								symbol->name;
}

struct error *libelf_error(const char *doing)
{
	return error_new("%s: %s", doing, elf_errmsg(-1));
}
