#include "btf/core.h"

#include <ctype.h>

#include "btf/names.h"
#include "btf/types.h"

/* By enum bpf_core_relo_kind. The plain offset of a field needs no word. */
static const struct {
	enum core_subject subject;
	const char *question;
} kinds[] = {
	{ CORE_OF_FIELD, NULL },	   { CORE_OF_FIELD, "sizeof" },
	{ CORE_OF_FIELD, "exists" },	   { CORE_OF_FIELD, "is_signed" },
	{ CORE_OF_FIELD, "left_shift" },   { CORE_OF_FIELD, "right_shift" },
	{ CORE_OF_TYPE, "local_type_id" }, { CORE_OF_TYPE, "kernel_type_id" },
	{ CORE_OF_TYPE, "exists" },	   { CORE_OF_TYPE, "sizeof" },
	{ CORE_OF_ENUMERATOR, "exists" },  { CORE_OF_ENUMERATOR, "value" },
	{ CORE_OF_TYPE, "matches" },
};

enum core_subject core_subject_of(uint32_t kind)
{
	return kinds[kind].subject;
}

bool core_parse_path(const char *access, struct core_path *path)
{
	path->count = 0;
	for (char *end; path->count < CORE_STEPS_MAX && isdigit((unsigned char)*access);
	     access = end + 1) {
		unsigned long step = strtoul(access, &end, 10);

		path->steps[path->count++] = step;
		if (step > INT32_MAX || *end != ':')
			return step <= INT32_MAX && !*end;
	}
	return false;
}

PRINTF(2, 3) static void say(struct buf *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (text)
		buf_vformat(text, format, args);
	va_end(args);
}

static bool walk_fields(struct buf *text, const struct btf *btf, uint32_t id,
			const struct core_path *path)
{
	say(text, "%s", *btf_name_of(btf, id) ? btf_name_of(btf, id) : "<anonymous>");
	if (path->steps[0])
		say(text, "[%u]", path->steps[0]);
	for (const uint32_t *step = path->steps + 1; step < path->steps + path->count; step++) {
		const struct btf_type *type = btf_type_of(btf, btf_strip(btf, id));

		if (btf_is_array(type)) {
			say(text, "[%u]", *step);
			id = btf_array(type)->type;
		} else if (btf_is_composite(type) && *step < btf_vlen(type)) {
			const struct btf_field field = btf_field_at(btf, type, *step);

			say(text, "%s%s", *field.name ? "." : "", field.name);
			id = field.type;
		} else {
			return false;
		}
	}
	return true;
}

static bool walk(struct buf *text, const struct btf *btf, uint32_t id, const struct core_path *path,
		 enum core_subject subject)
{
	const struct btf_type *type = btf_type_of(btf, btf_strip(btf, id));

	if (subject == CORE_OF_FIELD)
		return walk_fields(text, btf, id, path);
	if (subject == CORE_OF_TYPE) {
		if (text)
			btf_declare(text, btf, id, "");
		return path->count == 1 && !path->steps[0];
	}
	if (!btf_is_any_enum(type) || path->count != 1 || path->steps[0] >= btf_vlen(type))
		return false;
	say(text, "%s", btf_enumerator_at(btf, type, path->steps[0]).name);
	return true;
}

struct error *core_describe(struct buf *text, const struct btf *btf, uint32_t type_id,
			    const char *access, uint32_t kind)
{
	struct core_path path;

	if (kind >= ARRAY_SIZE(kinds))
		return error_new("there is no access of kind %u", kind);
	if (type_id >= btf__type_cnt(btf) || (!type_id && kinds[kind].subject != CORE_OF_TYPE))
		return error_new("type %u does not exist", type_id);
	if (kinds[kind].question)
		say(text, "%s(", kinds[kind].question);
	if (!core_parse_path(access, &path) ||
	    !walk(text, btf, type_id, &path, kinds[kind].subject))
		return error_new("the access '%.40s' does not fit type %u", access, type_id);
	if (kinds[kind].question)
		say(text, ")");
	return NULL;
}
