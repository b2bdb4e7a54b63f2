#include "kernel/link.h"

#include <limits.h>
#include <string.h>

#include "kernel/handle.h"

static const char *want_name(struct arena *arena, __u64 *pointer, uint32_t *size)
{
	char *name = NEW_ARRAY(arena, char, PATH_MAX + 1);

	*pointer = (uintptr_t)name;
	*size = PATH_MAX;
	return name;
}

static const void *want_array(struct arena *arena, __u64 *pointer, uint32_t count)
{
	const uint64_t *array = count ? NEW_ARRAY(arena, uint64_t, count) : NULL;

	*pointer = (uintptr_t)array;
	return array;
}

/* Gives the kernel room for what the first answer only counted. False if there is no such thing. */
static bool want_more(struct arena *arena, struct link *link)
{
	struct link_info *info = &link->info;

	switch (info->type) {
	case LINK_RAW_TRACEPOINT:
		link->name = want_name(arena, &info->raw_tracepoint.name,
				       &info->raw_tracepoint.name_size);
		return true;
	case LINK_ITER:
		link->name = want_name(arena, &info->iter.name, &info->iter.name_size);
		return true;
	case LINK_PERF_EVENT:
		if (info->perf.type < LINK_PERF_UPROBE || info->perf.type > LINK_PERF_TRACEPOINT)
			return false;
		link->name = want_name(arena, &info->perf.name, &info->perf.name_size);
		return true;
	case LINK_KPROBE_MULTI:
		link->count = info->kprobes.count;
		link->addresses = want_array(arena, &info->kprobes.addresses, link->count);
		link->cookies = want_array(arena, &info->kprobes.cookies, link->count);
		return link->count;
	case LINK_UPROBE_MULTI:
		link->count = info->uprobes.count;
		link->name = want_name(arena, &info->uprobes.path, &info->uprobes.path_size);
		link->addresses = want_array(arena, &info->uprobes.offsets, link->count);
		link->cookies = want_array(arena, &info->uprobes.cookies, link->count);
		link->ref_ctr_offsets =
			want_array(arena, &info->uprobes.ref_ctr_offsets, link->count);
		return link->count;
	case LINK_TRACING_MULTI:
		link->count = info->tracings.count;
		link->btf_ids = want_array(arena, &info->tracings.ids, link->count);
		link->addresses = want_array(arena, &info->tracings.addresses, link->count);
		link->cookies = want_array(arena, &info->tracings.cookies, link->count);
		return link->count;
	default:
		return false;
	}
}

struct error *link_read(struct arena *arena, int fd, struct link *link)
{
	*link = (struct link){ .name = "" };
	memset(&link->info, 0, sizeof(link->info));
	TRY(handle_info(fd, &link->info, sizeof(link->info)));
	return want_more(arena, link) ? handle_info(fd, &link->info, sizeof(link->info)) : NULL;
}
