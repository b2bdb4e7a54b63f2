#include "probe/process_symbols.h"

#include <glob.h>

#include "base/file.h"
#include "base/str.h"
#include "probe/symbols.h"

struct segment {
	uint64_t offset, size, address;
};

struct mapped_file {
	const char *name; /* for what has no symbol */
	VEC(struct segment) segments;
	struct text_symbols symbols;
};

struct mapping {
	uint64_t start, end, offset;
	const struct mapped_file *file;
};

struct mappings {
	VEC_FIELDS(struct mapping);
};

/* The file is closed again, since there may be thousands. */
static void read_symbols(struct arena *arena, const char *path, struct mapped_file *file)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct image image;
	GElf_Phdr header;

	if (failed(image_open(scratch, path, &image)) || !image.elf)
		return;
	for (int i = 0; gelf_getphdr(image.elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			vec_push(arena, &file->segments,
				 (struct segment){ header.p_offset, header.p_filesz,
						   header.p_vaddr });

	const struct image debug =
		image_section(&image, ".symtab") ? image : image_find_debug(scratch, &image);
	const struct text_symbols symbols = symbols_of_elf(scratch, debug.elf ?: image.elf, false);
	vec_each(symbol, &symbols)
		vec_push(arena, &file->symbols, *symbol)->name = str_copy(arena, symbol->name);
}

/* `identity` is its device and inode, since one path can be several files in several containers. */
static const struct mapped_file *file_of(struct process_symbols *symbols, pid_t pid,
					 const char *identity, const char *path)
{
	struct arena *arena = symbols->files.arena;
	struct table_entry *known =
		table_at(&symbols->files, hash_str(hash_str(0, identity), path));

	if (!known->pointer) {
		struct mapped_file *file = known->pointer = NEW(arena, struct mapped_file);

		file->name = *path == '/' ? str_format(arena, "[%s]", str_basename(path)) :
					    str_copy(arena, *path ? path : "[unknown]");
		if (*path == '/')
			read_symbols(arena, str_format(arena, "/proc/%d/root%s", pid, path), file);
		if (*path == '/' && !file->segments.len)
			read_symbols(arena, path, file);
	}
	return known->pointer;
}

static const char *read_maps(struct arena *arena, const char *path)
{
	char *text = NULL;

	return failed(file_read_text(arena, path, &text)) || !text || !*text ? NULL : text;
}

/* NULL if the process has gone. Once its first thread has ended, only the others have maps. */
static const char *maps_of(struct arena *arena, pid_t pid)
{
	const char *text = read_maps(arena, str_format(arena, "/proc/%d/maps", pid));
	glob_t threads;

	if (text || glob(str_format(arena, "/proc/%d/task/*/maps", pid), 0, NULL, &threads))
		return text;
	for (size_t i = 0; !text && i < threads.gl_pathc; i++)
		text = read_maps(arena, threads.gl_pathv[i]);
	globfree(&threads);
	return text;
}

/* "5581a000-5581f000 r-xp 00002000 fe:01 1234    /usr/bin/sleep" */
void process_symbols_refresh(struct process_symbols *symbols, pid_t pid)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct arena *arena = symbols->processes.arena;
	const char *text = maps_of(scratch, pid);
	char *at;

	if (!text)
		return;

	struct table_entry *known = table_at(&symbols->processes, pid);
	struct mappings *mappings = known->pointer = known->pointer ?: NEW(arena, struct mappings);
	const struct strings lines = str_split(scratch, text, "\n");
	mappings->len = 0;
	vec_each(line, &lines) {
		const struct strings words = str_split(scratch, *line, " ");
		struct mapping mapping = { .start = strtoull(*line, &at, 16) };

		if (words.len < 5 || !strchr(words.at[1], 'x'))
			continue;
		mapping.end = strtoull(at + 1, NULL, 16);
		mapping.offset = strtoull(words.at[2], NULL, 16);
		mapping.file = file_of(symbols, pid,
				       str_format(scratch, "%s %s", words.at[3], words.at[4]),
				       *line + strcspn(*line, "/["));
		vec_push(arena, mappings, mapping);
	}
}

static const char *symbol_at(const struct mapped_file *file, uint64_t offset)
{
	vec_each(segment, &file->segments) {
		const struct text_symbol *symbol =
			offset - segment->offset < segment->size ?
				symbol_around(&file->symbols,
					      offset - segment->offset + segment->address) :
				NULL;

		if (symbol)
			return symbol->name;
	}
	return file->name;
}

const char *process_symbol(struct process_symbols *symbols, pid_t pid, uint64_t address)
{
	const struct table_entry *known = table_find(&symbols->processes, pid);
	const struct mappings *mappings = known ? known->pointer : &(struct mappings){ 0 };

	vec_each(mapping, mappings)
		if (address >= mapping->start && address < mapping->end)
			return symbol_at(mapping->file, address - mapping->start + mapping->offset);
	return "[unknown]";
}
