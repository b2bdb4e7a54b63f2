/*
 *	flen=2 proglen=16 pass=3 image=00000000a1b2c3d4 from=bpftool pid=97
 *	JIT code: 00000000: 0f 1f 44 00 00 66 90 55 48 89 e5 31 c0 c9 c3 cc
 */
#include "listing/jit_log.h"

#include <ctype.h>

/* CPUs that compile at the same time mix their lines; no more than so many are told apart. */
enum { OPEN_IMAGES_MAX = 16, PASSES_APART_MAX = 1024, BYTES_A_LINE = 16 };

struct parser {
	struct arena *arena;
	struct jit_images images;
	bool skipping; /* the rest of an image whose start was lost */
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

	parser->skipping = false;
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
	struct jit_image *image = *at++ == ':' ? image_at(parser, offset) : NULL;

	if (!image && !parser->images.len && !parser->skipping)
		vec_push(parser->arena, &parser->images,
			 (struct jit_image){ .where = "", .code = BUF(parser->arena) });
	parser->skipping = !image;
	for (int i = 0; image && i < BYTES_A_LINE && image->code.len < image->size; i++) {
		at += strspn(at, " \t");
		if (!isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1]) ||
		    isalnum((unsigned char)at[2]))
			return;
		buf_char(&image->code, (char)strtoul(at, &at, 16));
	}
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
			    (!earlier || strchr(image->where, '(')))
				earlier = &kept.at[i];
		*(earlier ?: vec_push(arena, &kept, *image)) = *image;
	}
	return kept;
}

struct jit_images jit_log_parse(struct arena *arena, const char *log)
{
	struct parser parser = { .arena = arena };
	struct buf line = BUF(arena);

	for (size_t length; *log; log += length + (log[length] != '\0')) {
		length = strcspn(log, "\r\n");
		buf_add(buf_clear(&line), log, length);

		const char *text = buf_text(&line), *header = strstr(text, "flen=");
		if (header && strstr(header, " proglen="))
			add_header(&parser, header);
		else if (strstr(text, "JIT code:"))
			add_bytes(&parser, field(text, "JIT code:"));
	}
	return final_passes(arena, &parser.images);
}
