/*
 *	flen=2 proglen=16 pass=3 image=00000000a1b2c3d4 from=bpftool pid=97
 *	JIT code: 00000000: 0f 1f 44 00 00 66 90 55 48 89 e5 31 c0 c9 c3 cc
 */
#include "listing/jit_log.h"

#include <ctype.h>

#include "base/table.h"
#include "base/text.h"

enum { IMAGES_MAX = 1 << 18 };
/* CPUs that compile at the same time mix their lines; no more than so many are told apart. */
enum { OPEN_IMAGES_MAX = 16, PASSES_APART_MAX = 1024, BYTES_A_LINE = 16 };

struct parser {
	struct arena *arena;
	struct jit_images images;
	uint64_t stray_offset; /* of the next line of an image whose start was lost; or 0 */
};

bool jit_image_is_cut(const struct jit_image *image)
{
	return !image->size || image->code.len < image->size;
}

static const char *field(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) : "";
}

static uint32_t number_field(const char *line, const char *key)
{
	return strtoul(field(line, key), NULL, 10);
}

static void add_header(struct parser *parser, const char *line)
{
	const char *where = field(line, " image="), *comm = field(line, " from="),
		   *pid = strstr(comm, " pid=");

	parser->stray_offset = 0;
	vec_push(parser->arena, &parser->images,
		 (struct jit_image){ .insns = number_field(line, "flen="),
				     .size = number_field(line, " proglen="),
				     .pass = number_field(line, " pass="),
				     .where = str_copy_n(parser->arena, where, strcspn(where, " ")),
				     .comm = pid ? str_copy_n(parser->arena, comm, pid - comm) :
						   NULL,
				     .pid = pid ? number_field(pid, " pid=") : 0,
				     .code = BUF(parser->arena) });
}

/* The newest image that has come just as far. */
static struct jit_image *image_at(const struct parser *parser, uint64_t offset)
{
	const struct jit_images *images = &parser->images;

	for (size_t i = images->len; i-- && images->len - i <= OPEN_IMAGES_MAX;)
		if (images->at[i].code.len == offset && offset < images->at[i].size)
			return &images->at[i];
	return NULL;
}

static void add_bytes(struct parser *parser, const char *text)
{
	char *at;
	uint64_t offset = strtoull(text, &at, 16);

	if (*at++ != ':')
		return;

	/* Stray lines must not fill the gap of an earlier image that happens to end there. */
	bool is_stray = offset && offset == parser->stray_offset;
	struct jit_image *image = is_stray ? NULL : image_at(parser, offset);
	if (!image && (!offset || !parser->images.len))
		vec_push(parser->arena, &parser->images,
			 (struct jit_image){ .where = "", .code = BUF(parser->arena) });
	parser->stray_offset = image ? 0 : offset + BYTES_A_LINE;
	for (int i = 0; image && i < BYTES_A_LINE && image->code.len < image->size; i++) {
		at += strspn(at, " \t");
		if (!isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1]) ||
		    isalnum((unsigned char)at[2]))
			return;
		buf_char(&image->code, (char)strtoul(at, &at, 16));
	}
}

/* As "(____ptrval____)", until the kernel has the entropy to hash it. */
static bool address_is_hidden(const struct jit_image *image)
{
	return strchr(image->where, '(');
}

static uint64_t hash_header(const struct jit_image *image)
{
	const uint32_t numbers[] = { image->insns, image->size, image->pass, image->pid };

	return hash_bytes(hash_str(0, image->where), numbers, sizeof(numbers));
}

static bool is_start_of(const struct jit_image *part, const struct jit_image *whole)
{
	return !part->code.len || !memcmp(part->code.at, whole->code.at, part->code.len);
}

/* A file may have been appended to twice, or hold both the console's lines and syslog's. */
static struct jit_images without_copies(struct arena *arena, const struct jit_images *all)
{
	struct table whole = TABLE(arena), seen = TABLE(arena);
	struct jit_images kept = { 0 };

	vec_each(image, all)
		if (!jit_image_is_cut(image))
			table_at(&whole, hash_header(image))->pointer = image;
	vec_each(image, all) {
		const uint64_t header = hash_header(image);
		const struct jit_image *better = table_at(&whole, header)->pointer;
		const struct jit_image *best =
			better && is_start_of(image, better) ? better : image;
		const uint64_t hash = hash_bytes(header, best->code.at, best->code.len);

		if (!image->size || address_is_hidden(image))
			vec_push(arena, &kept, *image);
		else if (!table_at(&seen, hash)->number++)
			vec_push(arena, &kept, *best);
	}
	return kept;
}

/* With subprograms, each function is compiled once more when all have their addresses. */
static bool is_final_pass_of(const struct jit_image *image, const struct jit_image *earlier)
{
	/* x86 counts its passes anew; arm64 calls every pass the second. */
	bool is_another_pass =
		image->pass < earlier->pass || (image->pass == 2 && earlier->pass == 2);

	return is_another_pass && image->insns == earlier->insns && image->size == earlier->size &&
	       image->pid == earlier->pid && str_equal(image->where, earlier->where);
}

static struct jit_images final_passes(struct arena *arena, const struct jit_images *all)
{
	struct jit_images kept = { 0 };

	vec_each(image, all) {
		struct jit_image *earlier = NULL;

		/* Where addresses are hidden, all look alike; the passes come in the same order. */
		for (size_t i = kept.len; i-- && kept.len - i <= PASSES_APART_MAX;)
			if (is_final_pass_of(image, &kept.at[i]) &&
			    (!earlier || address_is_hidden(image)))
				earlier = &kept.at[i];
		*(earlier ?: vec_push(arena, &kept, *image)) = *image;
	}
	return kept;
}

/* Of a terminal's "ESC [ 3 1 m" at the start of the text, or 0. */
static size_t colour_length(const char *text)
{
	const char *codes = str_after(text, "\033[");
	const char *end = codes ? codes + strspn(codes, "0123456789;:") : NULL;

	return end && *end == 'm' ? end + 1 - text : 0;
}

/* A log from a terminal has colours, and one from a web page has spaces that do not break. */
static const char *as_plain_text(struct buf *line, const char *text, size_t length)
{
	buf_clear(line);
	for (size_t i = 0; i < length; i++) {
		if (colour_length(text + i)) {
			i += colour_length(text + i) - 1;
			continue;
		}

		const bool is_space = str_after(text + i, NO_BREAK_SPACE);

		buf_char(line, (char)(is_space ? ' ' : text[i]));
		i += is_space;
	}
	return buf_text(line);
}

struct error *jit_log_parse(struct arena *arena, const char *log, struct jit_images *images)
{
	struct parser parser = { .arena = arena };
	struct buf line = BUF(arena);

	for (size_t length; *log; log += length + (log[length] != '\0')) {
		length = strcspn(log, "\r\n");

		const char *text = as_plain_text(&line, log, length);
		const char *header = strstr(text, "flen=");
		if (header && strstr(header, " proglen="))
			add_header(&parser, header);
		else if (strstr(text, "JIT code:"))
			add_bytes(&parser, field(text, "JIT code:"));
		if (parser.images.len > IMAGES_MAX)
			return error_new("the log has more than %d JIT images", IMAGES_MAX);
	}

	const struct jit_images distinct = without_copies(arena, &parser.images);
	*images = final_passes(arena, &distinct);
	return NULL;
}
