#include "gate/kernel_externs.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/unpack.h"
#include "btf/types.h"
#include "guest/image.h"
#include "kernel/config.h"
#include "object/elf.h"
#include "object/identify.h"

enum symbol_presence {
	SYMBOL_ABSENT,
	SYMBOL_UNTOLD,
	SYMBOL_DATA, /* in /proc/kallsyms only with CONFIG_KALLSYMS_ALL */
	SYMBOL_LISTED,
	SYMBOL_AMBIGUOUS, /* listed more than once, which libbpf refuses */
};

struct kernel_files {
	const struct env *env;
	const char *path; /* of the BTF */
	bool tried_config, tried_symbols;
	struct strings config; /* empty if not found, as are the symbols */
	struct table symbols; /* by name, an enum symbol_presence */
};

struct kernel_files *kernel_files_new(const struct env *env, const char *btf_path)
{
	return CLONE(env->arena, &((struct kernel_files){ env, .path = btf_path }));
}

static bool is_running(const struct kernel_files *files)
{
	return str_equal(files->path, "/sys/kernel/btf/vmlinux");
}

static struct strings split_lines(struct arena *arena, struct bytes text)
{
	if (!text.len)
		return (struct strings){ 0 };
	return str_split(arena, str_copy_n(arena, (const char *)text.at, text.len), "\r\n");
}

/* None if the file cannot be read. */
static struct strings lines_of(struct arena *arena, const char *path)
{
	struct bytes text;

	if (failed(file_read(arena, path, &text)) || failed(decompress(arena, &text)))
		return (struct strings){ 0 };
	return split_lines(arena, text);
}

/* NAME.btf goes with NAME.config and NAME.kallsyms. */
static struct strings lines_beside(const struct kernel_files *files, const char *extension)
{
	struct arena *arena = files->env->arena;
	const char *path = files->path;
	const size_t stem = strlen(path) - (str_ends_with(path, ".btf") ? strlen(".btf") : 0);

	return lines_of(arena, str_format(arena, "%.*s.%s", (int)stem, path, extension));
}

static struct strings read_config(const struct kernel_files *files)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct arena *arena = files->env->arena;
	struct strings config = { 0 };
	struct guest_kernel image;

	if (is_running(files))
		return failed(kernel_config_read(arena, &config)) ? (struct strings){ 0 } : config;
	config = lines_beside(files, "config");
	if (config.len ||
	    failed(guest_kernel_read(ENV_IN(files->env, scratch), files->path, &image)))
		return config;
	return split_lines(arena, image.config);
}

static const struct strings *config_of(struct kernel_files *files)
{
	if (!files->tried_config) {
		const struct strings config = read_config(files);

		/* Any other file would seem to turn every option off. */
		if (kernel_config_value(&config, "CONFIG_BPF"))
			files->config = config;
	}
	files->tried_config = true;
	return &files->config;
}

static void add_symbol(struct kernel_files *files, const char *name, enum symbol_presence presence)
{
	struct table_entry *entry = table_at_name(&files->symbols, name);

	if (entry->number == SYMBOL_ABSENT)
		entry->number = presence;
	else if (entry->number >= SYMBOL_LISTED && presence == SYMBOL_LISTED)
		entry->number = SYMBOL_AMBIGUOUS;
	else
		entry->number = SYMBOL_UNTOLD;
}

static void add_listed_symbols(struct kernel_files *files, const struct strings *lines)
{
	vec_each(line, lines) {
		const struct strings words = str_split(files->env->arena, *line, " \t");

		if (words.len >= 3) /* address, type, name */
			add_symbol(files, words.at[2], SYMBOL_LISTED);
	}
}

static void add_symbol_table(struct kernel_files *files, Elf *elf, Elf_Scn *section, size_t names)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		const bool is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC;

		if (name)
			add_symbol(files, str_copy(files->env->arena, name),
				   is_function ? SYMBOL_LISTED : SYMBOL_DATA);
	}
}

static void add_elf_symbols(struct kernel_files *files)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const char *path = files->path;
	struct bytes image;
	struct stat file;
	GElf_Shdr header;

	if (stat(path, &file) || !S_ISREG(file.st_mode) || /* a pipe has been read already */
	    failed(file_read_briefly(scratch, path, &image)) || !is_elf(image))
		return;

	AUTO(elf_end) Elf *elf = elf_memory((char *)image.at, image.len);
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			add_symbol_table(files, elf, section, header.sh_link);
}

static const struct table *symbols_of(struct kernel_files *files)
{
	struct arena *arena = files->env->arena;

	if (files->tried_symbols)
		return &files->symbols;

	const struct strings lines = is_running(files) ? lines_of(arena, "/proc/kallsyms") :
							 lines_beside(files, "kallsyms");
	files->tried_symbols = true;
	files->symbols = TABLE(arena);
	add_listed_symbols(files, &lines);
	if (!lines.len)
		add_elf_symbols(files);
	if (!table_find_name(&files->symbols, "_stext")) /* they are a module's, say */
		files->symbols = TABLE(arena);
	return &files->symbols;
}

static enum symbol_presence presence_of(const struct kernel_types *kernel, const char *name)
{
	const struct table *symbols = symbols_of(kernel->files);
	const struct table_entry *listed = table_find_name(symbols, name);

	if (symbols->len)
		return listed ? listed->number : SYMBOL_ABSENT;
	if (table_find_name(&kernel->functions, name))
		return SYMBOL_LISTED;
	return table_find_name(&kernel->variables, name) ? SYMBOL_DATA : SYMBOL_UNTOLD;
}

static bool symbol_is_unmet(const struct kernel_types *kernel, const struct external *external,
			    struct problem *problem)
{
	const char *name = external->name;
	const enum symbol_presence presence = presence_of(kernel, name);
	struct arena *arena = kernel->files->env->arena;

	if (presence == SYMBOL_AMBIGUOUS) {
		problem->reason = str_format(arena, "several symbols are named '%s'", name);
		return true;
	}
	if (presence == SYMBOL_LISTED || external->symbol->bind == STB_WEAK ||
	    (presence == SYMBOL_DATA &&
	     kernel_config_value(config_of(kernel->files), "CONFIG_KALLSYMS_ALL")))
		return false;
	problem->inconclusive = presence != SYMBOL_ABSENT;
	problem->reason = str_format(arena,
				     problem->inconclusive ?
					     "BTF does not tell whether there is a symbol '%s'" :
					     "there is no symbol '%s'",
				     name);
	if (problem->inconclusive)
		problem->hint =
			"keep that kernel's /proc/kallsyms beside NAME.btf as NAME.kallsyms, or use --kernel";
	return true;
}

static bool number_fits(const struct btf *btf, uint32_t id, const char *text)
{
	const struct btf_type *type = btf_type_of(btf, id);
	const uint64_t number = strtoull(text, NULL, 0);

	if (!btf_is_int(type))
		return false;
	if (btf_int_encoding(type) & BTF_INT_BOOL)
		return number <= 1;
	if (!type->size || type->size >= sizeof(number))
		return true;

	const uint64_t range = 1ULL << type->size * CHAR_BIT;
	return number + (btf_is_signed(btf, id) ? range / 2 : 0) < range;
}

/* As libbpf judges it. */
static bool value_fits(const struct btf *btf, uint32_t id, const char *value)
{
	const struct btf_type *type = btf_type_of(btf, id);

	if (*value == '"')
		return btf_is_array(type);
	if (*value != 'y' && *value != 'm' && *value != 'n')
		return number_fits(btf, id, value);
	if (!btf_is_int(type))
		return btf_is_any_enum(type);
	return type->size == 1 && (*value != 'm' || !(btf_int_encoding(type) & BTF_INT_BOOL));
}

/* By any kernel that loads BPF objects. */
static bool is_always_set(const char *name)
{
	static const char *const options[] = { "CONFIG_BPF", "CONFIG_BPF_SYSCALL", "CONFIG_HZ" };

	array_each(option, options)
		if (str_equal(name, *option))
			return true;
	return false;
}

static bool option_is_unmet(struct kernel_files *files, const struct btf *btf,
			    const struct external *external, struct problem *problem)
{
	const struct strings *config = config_of(files);
	const char *name = external->name, *value = kernel_config_value(config, name);
	struct arena *arena = files->env->arena;

	if (value) {
		problem->reason = str_format(arena, "%s is %s, which its declared type cannot hold",
					     name, value);
		return !value_fits(btf, btf_strip(btf, external->type_id), value);
	}
	if (external->symbol->bind == STB_WEAK || (!config->len && is_always_set(name)))
		return false;
	if (config->len) {
		problem->reason = str_format(arena, "%s is not set", name);
		problem->hint = "declare it __weak, and it is 0 there";
	} else {
		problem->reason = str_format(arena, "BTF does not tell whether %s is set", name);
		problem->hint =
			"declare it __weak, or keep that kernel's configuration beside NAME.btf as NAME.config";
		problem->inconclusive = true;
	}
	return true;
}

bool extern_is_unmet(const struct kernel_types *kernel, const struct object *object,
		     const struct external *external, struct problem *problem)
{
	if (!external->type_id)
		return false;
	if (external->kind == EXTERN_KCONFIG)
		return str_after(external->name, "CONFIG_") &&
		       option_is_unmet(kernel->files, object->btf, external, problem);
	return external->kind == EXTERN_KSYM && !btf_strip(object->btf, external->type_id) &&
	       symbol_is_unmet(kernel, external, problem);
}
