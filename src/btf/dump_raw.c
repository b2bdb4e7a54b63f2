/* Types record by record, in bpftool's text and JSON. */
#include "btf/dump.h"
#include "btf/types.h"
#include "out/pen.h"

static const char *const linkages[] = { "static", "global", "extern" };

struct types {
	const struct btf *btf;
	struct btf_strings strings;
	const uint32_t *ids; /* those to show; or NULL, for all from first_id on */
	uint32_t first_id;
};

ALWAYS_INLINE struct quick_name name_at(const struct types *types, uint32_t offset)
{
	static const char anonymous[QUICK_TEXT_MAX] = "(anon)";
	const struct bytes own = types->strings.bytes;
	const uint32_t at = offset - types->strings.first;

	if (offset < types->strings.first && offset)
		return (struct quick_name){ .text = btf__name_by_offset(types->btf, offset) };
	return (struct quick_name){ offset ? (const char *)own.at + at : anonymous,
				    offset ? own.len - at : sizeof(anonymous) };
}

ALWAYS_INLINE void emit_int(struct pen *pen, const struct btf_type *type)
{
	static const char *const encodings[16] = {
		[0] = "(none)",
		[BTF_INT_SIGNED] = "SIGNED",
		[BTF_INT_CHAR] = "CHAR",
		[BTF_INT_BOOL] = "BOOL",
	};

	pen_uint(pen, "size", " size={}", type->size);
	pen_uint(pen, "bits_offset", " bits_offset={}", btf_int_offset(type));
	pen_uint(pen, "nr_bits", " nr_bits={}", btf_int_bits(type));
	pen_str(pen, "encoding", " encoding={}", encodings[btf_int_encoding(type)] ?: "UNKN");
}

ALWAYS_INLINE void emit_member(struct pen *pen, const struct types *types,
			       const struct btf_type *type, uint32_t index)
{
	const struct btf_member *member = btf_members(type) + index;
	const uint32_t bits = btf_member_bitfield_size(type, index);

	pen_name(pen, "name", "\n\t'{}'", name_at(types, member->name_off));
	pen_uint(pen, "type_id", " type_id={}", member->type);
	pen_uint(pen, "bits_offset", " bits_offset={}", btf_member_bit_offset(type, index));
	if (bits)
		pen_uint(pen, "bitfield_size", " bitfield_size={}", bits);
}

ALWAYS_INLINE void emit_enumerator(struct pen *pen, const struct types *types,
				   const struct btf_type *type, uint32_t index)
{
	const struct btf_enumerator item = btf_enumerator_at(types->btf, type, index);
	const bool wide = btf_is_enum64(type);

	pen_str(pen, "name", "\n\t'{}'", *item.name ? item.name : "(anon)");
	if (wide && btf_kflag(type))
		pen_int(pen, "val", " val={}LL", (int64_t)item.value);
	else if (wide)
		pen_uint(pen, "val", " val={}ULL", item.value);
	else if (btf_kflag(type))
		pen_int(pen, "val", " val={}", (int64_t)item.value);
	else if (item.value > INT32_MAX && out_is_json(pen->out)) /* as bpftool has it */
		pen_uint(pen, "val", NULL, sign_extend(item.value, 32));
	else
		pen_uint(pen, "val", " val={}", item.value);
}

ALWAYS_INLINE void emit_param(struct pen *pen, const struct types *types,
			      const struct btf_type *type, uint32_t index)
{
	const struct btf_param *param = btf_params(type) + index;

	pen_name(pen, "name", "\n\t'{}'", name_at(types, param->name_off));
	pen_uint(pen, "type_id", " type_id={}", param->type);
}

ALWAYS_INLINE void emit_entry(struct pen *pen, const struct types *types,
			      const struct btf_type *type, uint32_t index)
{
	const struct btf_var_secinfo *entry = btf_var_secinfos(type) + index;
	const struct btf_type *target = btf_type_of(types->btf, entry->type);

	pen_uint(pen, "type_id", "\n\ttype_id={}", entry->type);
	pen_uint(pen, "offset", " offset={}", entry->offset);
	pen_uint(pen, "size", " size={}", entry->size);
	pen_str(pen, NULL, " ({}", btf_kind_name(btf_kind(target)));
	pen_name(pen, NULL, " '{}')", name_at(types, target->name_off));
}

/* `kind` is given apart from the type, so that each caller gets a loop of its own. */
ALWAYS_INLINE void emit_items(struct pen *pen, const struct types *types,
			      const struct btf_type *type, const char *key, unsigned int kind)
{
	const uint32_t count = btf_vlen(type);

	pen_uint(pen, "vlen", " vlen={}", count);
	pen_list(pen, key);
	for (uint32_t i = 0; i < count; i++) {
		pen_record(pen);
		if (kind == BTF_KIND_STRUCT)
			emit_member(pen, types, type, i);
		else if (kind == BTF_KIND_ENUM)
			emit_enumerator(pen, types, type, i);
		else if (kind == BTF_KIND_FUNC_PROTO)
			emit_param(pen, types, type, i);
		else
			emit_entry(pen, types, type, i);
		pen_end_record(pen);
	}
	pen_end_list(pen);
}

/* The kinds that refer to one other type. */
ALWAYS_INLINE void emit_reference(struct pen *pen, const struct btf_type *type)
{
	pen_uint(pen, "type_id", " type_id={}", type->type);
	if (btf_is_func(type))
		pen_str(pen, "linkage", " linkage={}", linkages[btf_vlen(type)]);
	else if (btf_is_var(type))
		pen_str(pen, "linkage", ", linkage={}", linkages[btf_var(type)->linkage]);
	else if (btf_is_decl_tag(type))
		pen_int(pen, "component_idx", " component_idx={}",
			btf_decl_tag(type)->component_idx);
	if (btf_kflag(type) && (btf_is_decl_tag(type) || btf_is_type_tag(type)))
		pen_flag(pen, "attribute");
}

ALWAYS_INLINE void emit_details(struct pen *pen, const struct types *types,
				const struct btf_type *type)
{
	if (btf_is_any_enum(type))
		pen_str(pen, "encoding", " encoding={}", btf_kflag(type) ? "SIGNED" : "UNSIGNED");
	if (btf_is_any_enum(type) || btf_is_composite(type) || btf_is_datasec(type) ||
	    btf_is_float(type))
		pen_uint(pen, "size", " size={}", type->size);

	switch (btf_kind(type)) {
	case BTF_KIND_UNKN:
	case BTF_KIND_FLOAT:
		break;
	case BTF_KIND_INT:
		emit_int(pen, type);
		break;
	case BTF_KIND_ARRAY:
		pen_uint(pen, "type_id", " type_id={}", btf_array(type)->type);
		pen_uint(pen, "index_type_id", " index_type_id={}", btf_array(type)->index_type);
		pen_uint(pen, "nr_elems", " nr_elems={}", btf_array(type)->nelems);
		break;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		emit_items(pen, types, type, "members", BTF_KIND_STRUCT);
		break;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		emit_items(pen, types, type, "values", BTF_KIND_ENUM);
		break;
	case BTF_KIND_FWD:
		pen_str(pen, "fwd_kind", " fwd_kind={}", btf_kflag(type) ? "union" : "struct");
		break;
	case BTF_KIND_FUNC_PROTO:
		pen_uint(pen, "ret_type_id", " ret_type_id={}", type->type);
		emit_items(pen, types, type, "params", BTF_KIND_FUNC_PROTO);
		break;
	case BTF_KIND_DATASEC:
		emit_items(pen, types, type, "vars", BTF_KIND_DATASEC);
		break;
	default:
		emit_reference(pen, type);
	}
}

ALWAYS_INLINE void emit_type(struct pen *pen, const struct types *types, uint32_t id)
{
	const struct btf_type *type = btf_type_of(types->btf, id);

	pen_record(pen);
	pen_uint(pen, "id", "[{}] ", id);
	pen_str(pen, "kind", "{}", btf_kind_name(btf_kind(type)));
	pen_name(pen, "name", " '{}'", name_at(types, type->name_off));
	emit_details(pen, types, type);
	pen_text(pen, "\n");
	pen_end_record(pen);
}

ALWAYS_INLINE void emit_types(struct pen *pen, const struct types *types, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		emit_type(pen, types, types->ids ? types->ids[i] : types->first_id + i);
}

static void emit_run(struct out *out, const void *data, size_t first, size_t end)
{
	const struct types types = *(const struct types *)data;

	WITH_PEN(out, emit_types, &types, first, end);
}

void btf_dump_raw(struct out *out, const struct btf *btf, const struct ids *roots)
{
	const struct types types = { btf, btf_own_strings(btf), roots->len ? roots->at : NULL,
				     btf_first_own_id(btf) };
	const size_t count = roots->len ?: btf__type_cnt(btf) - types.first_id;

	out_record(out, NULL);
	out_list(out, "types");
	out_items(out, (struct out_items){ count, emit_run, &types });
	out_end(out);
	out_end(out);
}
