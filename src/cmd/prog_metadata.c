/* A program's metadata: the constants named bpf_metadata_* in its .rodata. */
#include <bpf/bpf.h>
#include <ctype.h>

#include "btf/types.h"
#include "cmd/prog.h"
#include "kernel/handle.h"
#include "kernel/kernel.h"

struct rodata {
	const struct btf *btf;
	const struct btf_type *section;
	struct bytes content;
};

static void emit_value(struct out *out, const char *key, const struct rodata *data,
		       struct btf_field field);

static bool is_string(const struct rodata *data, const struct btf_array *array, uint64_t offset)
{
	const struct btf_type *element = btf_type_of(data->btf, btf_strip(data->btf, array->type));

	if (!btf_is_int(element) ||
	    !str_equal(btf__name_by_offset(data->btf, element->name_off), "char") ||
	    !range_fits(offset, array->nelems, data->content.len))
		return false;
	for (uint32_t i = 0; i < array->nelems; i++) {
		if (!isprint(data->content.at[offset + i]))
			return !data->content.at[offset + i];
	}
	return false;
}

static void emit_array(struct out *out, const char *key, const struct rodata *data,
		       const struct btf_array *array, uint64_t bit_offset)
{
	struct btf_field element = btf_field_whole(data->btf, array->type);
	const uint64_t size = btf_size_of(data->btf, array->type);

	if (is_string(data, array, bit_offset / 8)) {
		out_str(out, key, NULL, (const char *)data->content.at + bit_offset / 8);
		return;
	}
	out_list(out, key);
	for (uint32_t i = 0; size && i < array->nelems; i++) {
		element.bit_offset = bit_offset + i * size * 8;
		emit_value(out, NULL, data, element);
	}
	out_end(out);
}

static void emit_scalar(struct out *out, const char *key, const struct rodata *data,
			const struct btf_type *type, const struct btf_field *field)
{
	struct btf_number number;

	if (!btf_field_read(data->btf, field, data->content, &number))
		out_null(out, key, NULL);
	else if (btf_is_any_enum(type) && btf_enumerator_name(data->btf, type, number.low))
		out_str(out, key, NULL, btf_enumerator_name(data->btf, type, number.low));
	else if (btf_is_int(type) && (btf_int_encoding(type) & BTF_INT_BOOL))
		out_bool(out, key, NULL, number.low);
	else if (btf_is_float(type) || btf_size_of(data->btf, field->type) > sizeof(number.low))
		out_bytes(out, key, NULL, data->content.at + field->bit_offset / 8,
			  field->bit_size ? (field->bit_size + 7) / 8 : type->size);
	else if (btf_is_signed(data->btf, field->type))
		out_int(out, key, NULL, (int64_t)number.low);
	else
		out_uint(out, key, NULL, number.low);
}

/* As JSON, which is bpftool's form in text too. */
static void emit_value(struct out *out, const char *key, const struct rodata *data,
		       struct btf_field field)
{
	const struct btf_type *type = btf_type_of(data->btf, btf_strip(data->btf, field.type));

	if (btf_is_array(type)) {
		emit_array(out, key, data, btf_array(type), field.bit_offset);
	} else if (btf_is_composite(type)) {
		out_record(out, key);
		for (uint32_t i = 0; i < btf_vlen(type); i++) {
			struct btf_field member = btf_field_at(data->btf, type, i);

			member.bit_offset += field.bit_offset;
			emit_value(out, member.name, data, member);
		}
		out_end(out);
	} else {
		emit_scalar(out, key, data, type, &field);
	}
}

static void emit_variable(struct ctx *ctx, const struct rodata *data, const char *name,
			  const struct btf_var_secinfo *variable)
{
	struct btf_field field = btf_field_whole(data->btf, btf_strip(data->btf, variable->type));
	struct buf text = BUF(ctx->arena);
	struct out *json = out_is_json(ctx->out) ? ctx->out : out_to_buf(&text, OUT_JSON);

	field.bit_offset += (uint64_t)variable->offset * 8;
	emit_value(json, name, data, field);
	if (json != ctx->out && !failed(out_finish(json)))
		out_textf(ctx->out, "\n\t\t%s = %.*s", name, (int)strcspn(buf_text(&text), "\n"),
			  buf_text(&text));
}

static bool read_rodata(struct ctx *ctx, uint32_t map_id, struct rodata *data)
{
	struct bpf_map_info info = { 0 };
	AUTO(close) int fd = -1;
	const uint32_t key = 0;

	if (failed(handle_open(&(struct handle){ HANDLE_MAP, map_id, -1 }, &fd)) ||
	    failed(handle_info(fd, &info, sizeof(info))) || info.type != BPF_MAP_TYPE_ARRAY ||
	    info.max_entries != 1 || !str_ends_with(info.name, ".rodata") || !info.btf_id ||
	    failed(kernel_btf_by_id(ctx, info.btf_id, &data->btf)))
		return false;

	void *content = arena_alloc(ctx->arena, info.value_size, 1);
	data->content = (struct bytes){ content, info.value_size };
	data->section = btf_type_of(data->btf, info.btf_value_type_id);
	return btf_is_datasec(data->section) && bpf_map_lookup_elem(fd, &key, content) == 0;
}

static bool emit_from(struct ctx *ctx, const struct rodata *data)
{
	bool started = false;

	for (uint32_t i = 0; i < btf_vlen(data->section); i++) {
		const struct btf_var_secinfo *variable = &btf_var_secinfos(data->section)[i];
		const char *name =
			str_after(btf_name_of(data->btf, variable->type), "bpf_metadata_");

		if (!name)
			continue;
		if (!started) {
			out_record(ctx->out, "metadata");
			out_text(ctx->out, "\n\tmetadata:");
			started = true;
		}
		emit_variable(ctx, data, name, variable);
	}
	if (started)
		out_end(ctx->out);
	return started;
}

void prog_emit_metadata(struct ctx *ctx, const struct prog *prog)
{
	struct rodata data;

	for (uint32_t i = 0; i < prog->info.nr_map_ids; i++) {
		if (read_rodata(ctx, prog->map_ids[i], &data) && emit_from(ctx, &data))
			return;
	}
}
