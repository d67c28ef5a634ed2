// The parser of protobuf's text form.
#include <string.h>

#include "formats/proto/tree.h"

typedef struct parser {
    tz_proto_file *file;
    const char *start, *at, *end;
    int line;
} parser;

#define FAIL(p, ...) tz_proto_fail((p)->file, (p)->line, TAZZA_ERROR_INVALID, __VA_ARGS__)

static bool is_one_of(char c, const char *set) {
    return c != '\0' && strchr(set, c);
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static int digit_value(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    return is_one_of(c, "abcdefABCDEF") ? (c | 0x20) - 'a' + 10 : 16;
}

static bool starts_with(const parser *p, const char *text) {
    return (size_t)(p->end - p->at) >= strlen(text) && memcmp(p->at, text, strlen(text)) == 0;
}

static char current(const parser *p) {
    if (p->at == p->end)
        return '\0';
    return *p->at;
}

// Skips spaces and comments, and gives the character after them; 0 at the end.
static char peek(parser *p) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF", no_break_space[] = "\xC2\xA0";
    for (bool in_comment = false; p->at < p->end; p->at++) {
        if (*p->at == '\n' || (*p->at == '\r' && !starts_with(p, "\r\n"))) {
            p->line++;
            in_comment = false;
        } else if (*p->at == '#') {
            in_comment = true;
        } else if (*p->at == byte_order_mark[0] && starts_with(p, byte_order_mark)) {
            p->at += 2;
        } else if (*p->at == no_break_space[0] && starts_with(p, no_break_space)) {
            p->at += 1;
        } else if (!in_comment && !is_one_of(*p->at, " \t\r\f\v")) {
            break;
        }
    }
    return current(p);
}

static bool accept(parser *p, char wanted) {
    const bool found = peek(p) == wanted;
    p->at += found;
    return found;
}

static tazza_status unexpected(parser *p, const char *wanted) {
    const unsigned char c = (unsigned char)peek(p);
    if (p->at == p->end)
        return FAIL(p, "expected %s, but the file ends", wanted);
    if (starts_with(p, "\xE2\x80\x9C") || starts_with(p, "\xE2\x80\x98"))
        return FAIL(p, "expected %s, but found a curly quote; use a straight one (\")", wanted);
    if (c < ' ' || c > '~')
        return FAIL(p, "expected %s, but found the byte 0x%02X; is this a text file in UTF-8?",
                    wanted, c);
    const bool decimal_comma = digit_value((char)c) < 10 && p->at > p->start && p->at[-1] == ',';
    return FAIL(p, "expected %s, but found '%c'%s", wanted, c,
                decimal_comma ? "; numbers take a decimal point, not a comma" : "");
}

static tz_bytes take_word(parser *p) {
    peek(p);
    const char *start = p->at;
    while (is_letter(current(p)) || is_one_of(current(p), "0123456789.+-"))
        p->at++;
    const size_t size = (size_t)(p->at - start);
    return (tz_bytes){(const uint8_t *)tz_arena_text(p->file->arena, start, size), size};
}

// Returns false, and leaves the backslash as it is, if no escape follows it.
static bool take_escape(parser *p, char *result) {
    static const char letters[] = "abfnrtv\\?'\"", meanings[] = "\a\b\f\n\r\t\v\\?'\"";
    if (is_one_of(current(p), letters)) {
        *result = meanings[strchr(letters, *p->at++) - letters];
        return true;
    }
    parser ahead = *p;
    const int base = is_one_of(current(p), "xX") ? 16 : 8;
    ahead.at += base == 16;
    int value = 0, digits = 0;
    for (; digits < (base == 16 ? 2 : 3) && digit_value(current(&ahead)) < base; digits++)
        value = value * base + digit_value(*ahead.at++);
    *result = (char)(digits ? value : '\\');
    *p = digits ? ahead : *p;
    return digits > 0;
}

// Whether an escape gives what a file's name can hold: itself, a quote, or a byte of UTF-8.
static bool suits_a_path(char c, char previous, char next) {
    const unsigned char byte = (unsigned char)c;
    return byte >= 0xC0   ? next == '\\'
           : byte >= 0x80 ? (unsigned char)previous >= 0x80
                          : is_one_of(c, "\\'\"");
}

// Neighbouring strings join into one. With no `target` this only measures them.
static tazza_status take_strings(parser *p, char *target, size_t *size, tz_proto_field *field) {
    *size = 0;
    for (char c = 0; is_one_of(peek(p), "\"'"); p->at++) {
        const char quote = *p->at++, *start = p->at;
        bool literal = false;
        while (current(p) != quote) {
            if (p->at == p->end || is_one_of(*p->at, "\r\n"))
                return FAIL(p, "the string has no closing %c%s", quote,
                            c == quote ? "; a backslash before it is an escape" : "");
            const char previous = c;
            c = *p->at++;
            if (c == '\\') {
                field->has_stray_backslash |= !take_escape(p, &c);
                literal |= field->has_stray_backslash || !suits_a_path(c, previous, current(p));
            }
            if (target)
                target[*size] = c;
            ++*size;
        }
        if (literal && target)
            field->spelling = tz_arena_text(p->file->arena, start, (size_t)(p->at - start));
    }
    return TAZZA_OK;
}

static tazza_status take_scalar(parser *p, tz_proto_field *field) {
    tz_bytes *value = &field->wire.bytes;
    if (!is_one_of(peek(p), "\"'")) {
        *value = take_word(p);
        if (value->size == 0)
            return unexpected(p, tz_arena_format(p->file->arena, "a value for '%s'", field->name));
        return TAZZA_OK;
    }
    parser ahead = *p;
    TZ_TRY(take_strings(&ahead, NULL, &value->size, field));
    char *text = TZ_NEW(p->file->arena, char, value->size + 1);
    value->data = (const uint8_t *)text;
    return text ? take_strings(p, text, &value->size, field) : TAZZA_ERROR_MEMORY;
}

static tazza_status take_fields(parser *p, tz_proto *message, char closer, int depth);

// NOLINTNEXTLINE(misc-no-recursion): bounded by TZ_PROTO_MOST_DEPTH
static tazza_status take_value(parser *p, tz_proto *message, tz_proto_field field, bool had_colon,
                               int depth) {
    if (++p->file->fields > TZ_PROTO_MOST_FIELDS)
        return FAIL(p, "more than the limit of %d fields", TZ_PROTO_MOST_FIELDS);
    if (is_one_of(peek(p), "{<")) {
        if (depth == TZ_PROTO_MOST_DEPTH)
            return FAIL(p, "blocks are nested deeper than the limit of %d", TZ_PROTO_MOST_DEPTH);
        field.message = tz_proto_open(message, NULL);
        TZ_TRY(p->file->status);
        field.message->line = field.line;
        TZ_TRY(take_fields(p, field.message, *p->at++ == '{' ? '}' : '>', depth + 1));
    } else if (had_colon) {
        TZ_TRY(take_scalar(p, &field));
    } else {
        p->line = field.line;
        return FAIL(p, "expected ':' or '{' after '%s'", field.name);
    }
    TZ_PUSH(p->file->arena, message->fields, field);
    return tz_arena_status(p->file->arena);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by TZ_PROTO_MOST_DEPTH
static tazza_status take_field(parser *p, tz_proto *message, int depth) {
    if (!is_letter(peek(p)))
        return unexpected(p, "the name of a field");
    tz_proto_field field = {.line = p->line};
    field.name = (const char *)take_word(p).data;
    const bool had_colon = accept(p, ':');
    if (!accept(p, '['))
        return take_value(p, message, field, had_colon, depth);
    if (accept(p, ']'))
        return TAZZA_OK;
    do
        TZ_TRY(take_value(p, message, field, had_colon, depth));
    while (accept(p, ','));
    return accept(p, ']') ? TAZZA_OK : unexpected(p, "',' or ']'");
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by TZ_PROTO_MOST_DEPTH
static tazza_status take_fields(parser *p, tz_proto *message, char closer, int depth) {
    while (peek(p), p->at < p->end) {
        if (depth > 0 && accept(p, closer))
            return TAZZA_OK;
        TZ_TRY(take_field(p, message, depth));
        if (!accept(p, ','))
            accept(p, ';');
    }
    p->line = message->line;
    return depth == 0 ? TAZZA_OK : FAIL(p, "this block has no closing '%c'", closer);
}

tazza_status tz_proto_parse_text(tz_arena *arena, const char *path, tz_bytes text,
                                 tz_proto **root) {
    *root = tz_proto_new_file(arena, path);
    if (!*root)
        return TAZZA_ERROR_MEMORY;
    const char *start = (const char *)text.data;
    parser p = {(*root)->file, start, start, start + text.size, 1};
    if (starts_with(&p, "\xFF\xFE") || starts_with(&p, "\xFE\xFF"))
        return FAIL(&p, "the file is in UTF-16; save it as UTF-8");
    return take_fields(&p, *root, '\0', 0);
}

tazza_status tz_proto_read_text(tz_arena *arena, const char *path, tz_proto **root) {
    tz_bytes text;
    TZ_TRY(tz_file_read(arena, path, TZ_PROTO_TEXT_LIMIT, &text));
    return tz_proto_parse_text(arena, path, text, root);
}
