/* Saved logs: finding the kernel's lines among what loaders, terminals and CI put around them. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "verifier/margin.h"
#include "verifier/reader.h"

enum { CHUNK_SIZE = 256 << 10, NAME_WIDTH = 256, PROGRAMS_MAX = 100000, QUOTES_MAX = 3 };
/* A line may quote a whole log. */
enum { QUOTING_LINE_MAX = 64 << 20 };

/* What the loader says of the program whose log is being read, or comes next. */
struct announcement {
	const char *name;
	bool begun; /* it has said that a log follows */
	bool failed, succeeded;
	bool by_veristat;
};

struct saved {
	struct arena *arena;
	struct traces *traces;
	struct log_reader *reader;
	struct announcement loader;
	bool closed; /* a blank line has followed the message */
	bool summarized; /* the last trace is from a loader's one-line summary */
	bool has_seen_log; /* and not only a loader's word */
	size_t line_number, joined_line; /* from 1; the second is 0 if there is none */
	struct buf line; /* as far as it has come */
	struct buf margin, previous, interrupted, unquoted;
};

static bool has_log(const struct saved *saved)
{
	const struct log_reader *reader = saved->reader;

	return reader->walk.visits || reader->has_summary || reader->trace.report.len ||
	       reader->is_verbose || (saved->loader.begun && reader->message_count);
}

static void add_trace(struct saved *saved)
{
	struct log_reader *reader = saved->reader;

	/* With nothing to show where the log starts, only its last line is surely the verifier's.
	 */
	if (!saved->loader.begun && !reader->walk.visits && reader->message_count > 1) {
		reader->messages[0] = reader->messages[(reader->message_count - 1) % MESSAGES_MAX];
		reader->message_count = 1;
	}
	if (saved->loader.succeeded)
		reader->message_count = 0;

	struct trace trace = log_reader_finish(reader, saved->arena, NULL);
	trace.name = saved->loader.name ?: trace.name;
	if (saved->loader.failed && (reader->has_summary || !has_log(saved)))
		trace.verdict = TRACE_REJECTED;
	/* A rejected program's log ends with the same figures. */
	if (trace.verdict == TRACE_ACCEPTED && !saved->loader.begun && !trace.insns.len)
		trace.verdict = TRACE_UNFINISHED;
	/* cilium/ebpf's users print the summary, and then the log. */
	if (saved->summarized && !saved->loader.name) {
		trace.name = vec_last(saved->traces)->name;
		saved->traces->len--;
	}
	saved->summarized = false;
	vec_push(saved->arena, saved->traces, trace);
}

static void end_program(struct saved *saved)
{
	saved->has_seen_log |= has_log(saved);
	if (has_log(saved) || (saved->loader.begun && saved->loader.failed)) {
		if (saved->traces->len <= PROGRAMS_MAX)
			add_trace(saved);
		saved->loader = (struct announcement){ .by_veristat = saved->loader.by_veristat };
		log_reader_free(saved->reader);
		saved->reader = log_reader_new();
	}
	saved->reader->message_count = 0;
	saved->closed = false;
}

static const char *after_mark(const char *line, const char *mark)
{
	const char *found = strstr(line, mark);

	return found ? found + strlen(mark) : NULL;
}

static const char *name_at(struct saved *saved, const char *text, const char *ends)
{
	return text ? str_copy_n(saved->arena, text, MIN(strcspn(text, ends), (size_t)NAME_WIDTH)) :
		      NULL;
}

static void take(struct saved *saved, char *line)
{
	if (!log_reader_take(saved->reader, line))
		log_reader_say(saved->reader, line);
}

/* "PROCESSING file.o/name, DURATION US: 9, VERDICT: failure, VERIFIER LOG:" */
static bool read_veristat(struct saved *saved, char *line)
{
	char *end = strstr(line, ", DURATION US: ");

	if (!end || !strstr(end, "VERIFIER LOG:"))
		return false;
	end_program(saved);
	*end = '\0';
	saved->loader = (struct announcement){ .name = name_at(saved, str_basename(line), ""),
					       .begun = true,
					       .failed = strstr(end + 1, "VERDICT: failure"),
					       .succeeded = strstr(end + 1, "VERDICT: success"),
					       .by_veristat = true };
	return true;
}

/* "program f: load program: permission denied: 3: (61) r0 = ...: R1 invalid (9 line(s) omitted)" */
static bool read_cilium(struct saved *saved, char *line)
{
	char *start = strstr(line, "load program: ");

	if (!start)
		return false;

	char *summary = strchr(start + strlen("load program: "), ':');
	end_program(saved);
	*start = '\0';
	saved->loader =
		(struct announcement){ .name = name_at(saved, after_mark(line, "program "), ":"),
				       .begun = true,
				       .failed = true };
	if (!summary || !*str_skip_space(++summary))
		return true;

	char *omitted = strstr(summary, " line(s) omitted)"), *step_end = NULL;
	if (omitted && (omitted = memrchr(summary, '(', omitted - summary)))
		*omitted = '\0';
	if (log_line_within(summary) == str_skip_space(summary) && strchr(summary, ':'))
		step_end = strstr(strchr(summary, ':') + 1, ": ");
	if (step_end) {
		*step_end = '\0';
		take(saved, summary);
		summary = step_end + 1;
	}
	take(saved, summary);
	saved->summarized = false;
	if (has_log(saved)) {
		end_program(saved);
		vec_last(saved->traces)->cut_at_start |= omitted != NULL;
		saved->summarized = true;
	}
	return true;
}

/* Some loaders name the program only after its log. */
static void name_afterwards(struct saved *saved, const char *line)
{
	const char *name = after_mark(line, "failed to load program '")		     ?:
				   after_mark(line, "Failed to load BPF program b'") ?:
				   after_mark(line, "Failed to load BPF program ");

	if (name && saved->traces->len && !vec_last(saved->traces)->name)
		vec_last(saved->traces)->name = name_at(saved, name, "':");
}

/* A load can fail before the verifier starts, and the logs around it must not hide that. */
static void add_failure_without_log(struct saved *saved, const char *line)
{
	if (!strstr(line, "': failed to load: "))
		return;

	const char *name = name_at(saved, after_mark(line, "prog '"), "'");
	struct trace *last = saved->traces->len ? vec_last(saved->traces) : NULL;

	if (last && (!last->name || str_equal(last->name, name)) &&
	    last->verdict != TRACE_ACCEPTED) {
		last->name = name;
		return;
	}
	saved->loader = (struct announcement){ .name = name, .begun = true, .failed = true };
	end_program(saved);
}

/* "user@host:~$ ls" or "[root@host src]#" */
static bool is_prompt(const char *line)
{
	const char *end = line + strcspn(line, "$#");

	return *end && (!end[1] || end[1] == ' ') && memchr(line, '@', strcspn(line, " "));
}

static bool starts_log(const char *line)
{
	return strstr(line, "-- BEGIN PROG LOAD LOG --") || strstr(line, "-- BEGIN DUMP LOG --") ||
	       strstr(line, "bpf: Failed to load program") || strstr(line, "Verifier analysis:") ||
	       strstr(line, "Verifier output:");
}

static bool follows_log(const char *line)
{
	static const char *const starts[] = {
		"Error",       "ERROR",	    "error:", "Traceback",	 "HINT:",
		"Exception:",  "Caused by", "make:",  "make[",		 "$ ",
		"# ",	       "```",	    "##[",    "Failed to ",	 "FAIL",
		"exit status", "File  ",    "-----",  "Done. Processed "
	};

	array_each(start, starts)
		if (str_after(line, *start))
			return true;
	return strstr(line, "-- END PROG LOAD LOG --") || strstr(line, "-- END LOG --") ||
	       strstr(line, "libbpf: ") || is_prompt(line);
}

/* A line that is not the verifier's. */
static bool read_loader(struct saved *saved, char *line)
{
	if (read_veristat(saved, line) || read_cilium(saved, line))
		return true;
	if (starts_log(line)) {
		char *first = (char *)after_mark(line, "Verifier output:");

		end_program(saved);
		saved->loader.begun = true;
		saved->loader.by_veristat = false;
		saved->loader.failed |= !strstr(line, "-- BEGIN ");
		saved->loader.name =
			name_at(saved, after_mark(line, "prog '"), "'") ?: saved->loader.name;
		if (first)
			take(saved, first);
		return true;
	}
	if (str_equal(line, "libbpf:") || str_equal(line, "...") || str_equal(line, "[...]"))
		return true;
	/* What would end a log, such as TAP's "# ", may also be its margin. */
	if ((!follows_log(line) && !strstr(line, "Prog section '")) || log_line_within(line))
		return false;
	end_program(saved);
	add_failure_without_log(saved, line);
	name_afterwards(saved, line);
	saved->loader = (struct announcement){
		.name = name_at(saved, after_mark(line, "Prog section '"), "'"),
		.failed = strstr(line, "program load failed") || strstr(line, "bpf program failed")
	};
	return true;
}

/* veristat's output is buffered and libbpf's is not, so one may land in mid-line of the other. */
static char *without_interruption(struct saved *saved, char *text)
{
	const char *libbpf = strstr(text, "libbpf: ");
	struct buf *held = &saved->interrupted;

	if (libbpf && !strstr(libbpf, "-- BEGIN ")) {
		if (!held->len && libbpf > str_skip_space(text))
			buf_add(held, text, libbpf - text);
		return NULL;
	}
	if (!held->len)
		return text;
	buf_str(held, text + (saved->margin.len && *text == ' '));
	text = buf_text(held);
	held->len = 0;
	return text;
}

static bool take_from_kernel(struct saved *saved, char *text)
{
	struct log_reader *reader = saved->reader;

	/* Logs may follow each other with nothing between them. */
	if (reader->walk.visits && *text == 'f' && str_after(text, "func#0 @0")) {
		end_program(saved);
		reader = saved->reader;
	}

	const uint64_t visits = reader->walk.visits;
	if (!log_reader_take(reader, text))
		return false;
	saved->closed &= reader->walk.visits == visits;
	if (reader->has_summary)
		end_program(saved);
	return true;
}

/* Learns the margin from a line whose start we know, and gives the line before another chance. */
static bool find_margin(struct saved *saved, char *line, const char *text)
{
	const struct log_reader *reader = saved->reader;
	char *start = (char *)log_line_within(line);

	/* In a log, figures that do not start their line follow a message. */
	if (!start || start <= text || (reader->walk.visits && (*start == 'v' || *start == 'p')) ||
	    reader->in_report)
		return false;
	if ((*start == 'v' || *start == 'p') && isalpha((unsigned char)start[-1]))
		return false;
	margin_learn(&saved->margin, line, start);

	char *previous = margin_skip(&saved->margin, buf_text(&saved->previous), &saved->unquoted);
	if (previous && saved->previous.len) {
		saved->reader->message_count = 0;
		take(saved, previous);
	}
	take_from_kernel(saved, margin_skip(&saved->margin, line, &saved->unquoted) ?: start);
	return true;
}

static void read_other(struct saved *saved, char *line, char *text, bool is_whole)
{
	const char *header = strstr(line, "libbpf: prog '") ?: strstr(line, "PROCESSING ");

	if (header && header >= text && strstr(header, " LOG"))
		margin_learn(&saved->margin, line, header);
	if (read_loader(saved, (char *)str_skip_space(text)) || find_margin(saved, line, text)) {
		saved->previous.len = 0;
		return;
	}
	buf_str(buf_clear(&saved->previous), line);
	if (!*str_skip_space(text))
		saved->closed = saved->reader->message_count && saved->reader->walk.visits;
	else if (!saved->closed && (is_whole || !log_line_is_fragment(text)))
		log_reader_say(saved->reader, text);
	if (saved->reader->has_summary)
		end_program(saved);
}

static void read_line(struct saved *saved, char *line, bool is_whole)
{
	char *inner = margin_skip(&saved->margin, line, &saved->unquoted), *text = inner ?: line;

	if (saved->loader.by_veristat) {
		char *joined = without_interruption(saved, text);

		if (!joined)
			return;
		line = joined == text ? line : joined;
		text = joined;
	}
	if (take_from_kernel(saved, text))
		saved->previous.len = 0;
	else if (inner && text == saved->unquoted.at)
		read_other(saved, text, text, is_whole);
	else
		read_other(saved, line, text, is_whole);
}

/* A line may quote a whole log, and be quoted in turn by whatever collects the loader's output. */
static void read_quoting(struct saved *saved, char *line, size_t length, bool is_whole, int depth)
{
	line[length] = '\0';
	line = line_clean(line, length);
	if (depth == QUOTES_MAX || !line_unfold(line)) {
		line[strnlen(line, LOG_LINE_MAX)] = '\0';
		if (line_is_joined(line))
			saved->joined_line = saved->joined_line ?: saved->line_number;
		else
			read_line(saved, line, is_whole);
		return;
	}
	for (char *next; (next = strchr(line, '\n')); line = next + 1)
		read_quoting(saved, line, next - line, true, depth + 1);
	read_quoting(saved, line, strlen(line), is_whole, depth + 1);
}

static void end_line(struct saved *saved, bool is_whole)
{
	saved->line_number++;
	read_quoting(saved, buf_text(&saved->line), saved->line.len, is_whole, 0);
	saved->line.len = 0;
}

static void feed(struct saved *saved, struct bytes chunk)
{
	while (chunk.len) {
		const uint8_t *end = memchr(chunk.at, '\n', chunk.len);
		const size_t length = end ? (size_t)(end - chunk.at) : chunk.len;

		buf_add(&saved->line, chunk.at, MIN(length, QUOTING_LINE_MAX - saved->line.len));
		if (!end)
			return;
		end_line(saved, true);
		chunk = (struct bytes){ end + 1, chunk.len - length - 1 };
	}
}

static void free_reader(void *saved)
{
	log_reader_free(((struct saved *)saved)->reader);
}

static struct saved *saved_new(struct arena *scratch, struct arena *arena, struct traces *traces)
{
	struct saved *saved = NEW(scratch, struct saved);

	*traces = (struct traces){ 0 };
	*saved = (struct saved){ .arena = arena, .traces = traces, .reader = log_reader_new() };
	saved->line = saved->margin = saved->previous = saved->interrupted = saved->unquoted =
		BUF(scratch);
	arena_defer(scratch, free_reader, saved);
	return saved;
}

/* libbpf may report a failure well before veristat prints its log. */
static void drop_repeated_failures(struct traces *traces)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct table explained = TABLE(scratch);
	size_t kept = 0;

	vec_each(trace, traces)
		if (trace->name && trace->message)
			table_at_name(&explained, trace->name);
	vec_each(trace, traces)
		if (trace->verdict != TRACE_REJECTED || trace->message || !trace->name ||
		    !table_find_name(&explained, trace->name))
			traces->at[kept++] = *trace;
	traces->len = kept;
}

static bool has_rejection(const struct traces *traces)
{
	vec_each(trace, traces)
		if (trace->verdict == TRACE_REJECTED && trace->message)
			return true;
	return false;
}

static struct error *finish(struct saved *saved)
{
	if (saved->line.len)
		end_line(saved, false);
	end_program(saved);
	if (saved->traces->len > PROGRAMS_MAX)
		return error_hint(
			error_new("it has the logs of more than %d programs", PROGRAMS_MAX),
			"split it");
	/* Beside a rejection that can be read, it is most likely the loader's echo of that. */
	if (saved->joined_line && !has_rejection(saved->traces))
		return error_hint(
			error_new("line %zu holds a log whose line breaks were replaced",
				  saved->joined_line),
			"save it again with its line breaks, or with \\n for each of them");
	if (!saved->has_seen_log)
		return error_hint(error_new("it holds no log of the verifier"),
				  "save all that the loader prints, with its standard error");
	drop_repeated_failures(saved->traces);
	return NULL;
}

struct error *traces_parse(struct arena *arena, struct bytes content, struct traces *traces)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	struct saved *saved = saved_new(scratch, arena, traces);

	TRY(decompress(scratch, &content));
	feed(saved, text_is_marked(content) ? text_from_file(scratch, content) : content);
	return finish(saved);
}

/* Adds a chunk, or less at the end of the file. */
static struct error *read_chunk(int fd, struct buf *data, bool *more)
{
	const size_t goal = data->len + CHUNK_SIZE;

	vec_reserve(data->arena, data, CHUNK_SIZE);
	for (*more = true; *more && data->len < goal;) {
		const ssize_t got = read(fd, data->at + data->len, goal - data->len);

		if (got < 0)
			return error_sys(errno, "cannot read it");
		data->len += got;
		*more = got;
	}
	return NULL;
}

static struct bytes bytes_in(const struct buf *data)
{
	return (struct bytes){ (const uint8_t *)data->at, data->len };
}

static struct error *read_from(struct arena *arena, struct arena *scratch, int fd,
			       struct traces *traces)
{
	struct buf data = BUF(scratch);
	bool more;

	TRY(read_chunk(fd, &data, &more));
	if (is_compressed(bytes_in(&data)) || text_is_marked(bytes_in(&data))) {
		while (more && data.len <= STREAM_SIZE_MAX)
			TRY(read_chunk(fd, &data, &more));
		if (more)
			return error_hint(error_new("it is past the limit of %d MiB",
						    (int)(STREAM_SIZE_MAX >> 20)),
					  "pipe it in as plain UTF-8, which has no limit");
		return traces_parse(arena, bytes_in(&data), traces);
	}

	struct saved *saved = saved_new(scratch, arena, traces);
	for (feed(saved, bytes_in(&data)); more; feed(saved, bytes_in(&data)))
		TRY(read_chunk(fd, buf_clear(&data), &more));
	return finish(saved);
}

struct error *traces_read(struct arena *arena, const char *path, struct traces *traces)
{
	AUTO(arena_free) struct arena *scratch = arena_new();
	const bool is_stdin = str_equal(path, "-");
	const int fd =
		is_stdin ? STDIN_FILENO : arena_own_fd(scratch, open(path, O_RDONLY | O_CLOEXEC));

	if (fd < 0)
		return error_sys(errno, "%s", path);
	TRY(read_from(arena, scratch, fd, traces), "%s", is_stdin ? "standard input" : path);
	return NULL;
}
