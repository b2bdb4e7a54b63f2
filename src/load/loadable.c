#include "load/loadable.h"

#include <bpf/libbpf.h>

#include "base/str.h"
#include "emit/libbpf_log.h"

struct error *object_check_loadable(const struct object *object)
{
	if (object->elf.big_endian != HOST_IS_BIG_ENDIAN)
		return error_hint(
			error_new("it is %s-endian, and this machine is not",
				  object->elf.big_endian ? "big" : "little"),
			"compile it with --target=bpf; 'obj show' and 'obj dump' read it as it is");
	return object_check_portable(object);
}

struct error *object_check_portable(const struct object *object)
{
	TRY(object_check_symbols(object));
	vec_each(program, &object->programs)
		if (program->symbol->bind == STB_LOCAL &&
		    !str_equal(program->symbol->section->name, ".text"))
			return error_hint(error_new("program '%s' is static, which no libbpf loads",
						    program->name),
					  "drop the 'static', or the SEC() if it is a subprogram");
	vec_each(external, &object->externs) {
		if (external->kind != EXTERN_UNRESOLVED)
			continue;
		if (!object->btf)
			return error_hint(
				error_new(
					"it uses the extern '%s', and has no BTF to say what that is",
					external->name),
				"compile it with -g");
		return error_hint(
			error_new("it uses '%s', which it does not define", external->name),
			"link in the object that does with 'gen object', or declare it __ksym or __kconfig");
	}
	return NULL;
}

struct error *object_check_opens(const struct object *object)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = object_name(object));
	AUTO(arena_free) struct arena *arena = arena_new();

	libbpf_log_take(arena);

	struct bpf_object *bpf =
		bpf_object__open_mem(object->image.at, object->image.len, &options);
	if (!bpf)
		return libbpf_error(errno, "libbpf cannot open it");
	bpf_object__close(bpf);
	return NULL;
}
