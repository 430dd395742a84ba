#include "io/xml.h"

#include "base/limits.h"
#include "io/library.h"

#include <expat.h>

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(XML_ErrorString) X(XML_GetErrorCode) X(XML_Parse) X(XML_ParserCreate) X(XML_ParserFree)      \
    X(XML_SetCharacterDataHandler) X(XML_SetElementHandler) X(XML_SetStartDoctypeDeclHandler)      \
    X(XML_SetUserData) X(XML_StopParser)
// clang-format on

static struct {
#define X(name) LIBRARY_POINTER(name);
    FUNCTIONS(X)
#undef X
} lib;

#define X(name) LIBRARY_SYMBOL(lib, name),
static const LibrarySymbol symbols[] = {FUNCTIONS(X){0}};
#undef X

static Library libexpat = {"libexpat.so.1", "libexpat1", symbols};

const char *xml_local_name(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

const char *xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (text_eq(xml_local_name(*attributes), name) && strncmp(*attributes, "xmlns:", 6) != 0)
            return attributes[1];
    return "";
}

static Err *malformed(XmlStream *s, const char *problem) {
    s->is_malformed = true;
    return err_new(E_BAD_RECORD, NO_LOC, "%s", problem);
}

static void finish_tag(XmlStream *s, Err *err) {
    s->text.len = s->bytes_since_tag = 0;
    s->err = err;
    if (err) lib.XML_StopParser(s->expat, XML_FALSE);
}

static void on_start(void *stream, const char *name, const char **attributes) {
    XmlStream *s = stream;
    if (s->err) return;
    finish_tag(s, ++s->depth > LIMIT_NESTING
                      ? err_new(E_LIMIT, NO_LOC, "its XML is nested past the limit of 1,000 levels")
                      : s->handlers->start(s->context, xml_local_name(name), attributes));
}

static void on_end(void *stream, const char *name) {
    XmlStream *s = stream;
    if (s->err) return;
    s->depth--;
    finish_tag(s, s->handlers->end
                      ? s->handlers->end(s->context, xml_local_name(name), buf_str(&s->text))
                      : NULL);
}

static void on_text(void *stream, const char *text, int len) {
    XmlStream *s = stream;
    if (s->err) return;
    if (s->handlers->text) s->handlers->text(s->context, (Str){text, (size_t)len});
    else buf_add(&s->text, (Str){text, (size_t)len});
}

/* Its entities could expand without bound. */
static void on_doctype(void *stream, const char *name, const char *system, const char *public,
                       int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    finish_tag(stream, malformed(stream, "it has a DOCTYPE"));
}

Err *xml_stream_open(XmlStream *stream, const char *encoding) {
    TRY(library_load(&libexpat));
    stream->text = buf_new(&stream->arena);
    stream->expat = lib.XML_ParserCreate(encoding);
    if (!stream->expat) abort();
    lib.XML_SetUserData(stream->expat, stream);
    lib.XML_SetElementHandler(stream->expat, on_start, on_end);
    lib.XML_SetCharacterDataHandler(stream->expat, on_text);
    lib.XML_SetStartDoctypeDeclHandler(stream->expat, on_doctype);
    return NULL;
}

Err *xml_stream_feed(XmlStream *stream, Str bytes, bool is_last) {
    if ((stream->bytes_since_tag += bytes.len) > LIMIT_RECORD_BYTES)
        return err_new(E_LIMIT, NO_LOC, "its XML has a text past the limit of 256 MiB");
    if (lib.XML_Parse(stream->expat, bytes.ptr, (int)bytes.len, is_last) == XML_STATUS_OK)
        return NULL;
    return stream->err
               ?: malformed(stream, lib.XML_ErrorString(lib.XML_GetErrorCode(stream->expat)));
}

void XmlStream_cleanup(XmlStream *stream) {
    if (stream->expat) lib.XML_ParserFree(stream->expat);
    Arena_cleanup(&stream->arena);
}

typedef struct {
    Arena *arena;
    XmlNode *root;
    VEC(XmlNode *) open;
} Builder;

static Err *open_node(void *context, const char *name, const char **attributes) {
    (void)attributes;
    Builder *b = context;
    XmlNode *node = NEW(b->arena, XmlNode);
    node->name = text_dup(b->arena, name);
    if (b->open.len) PUSH(b->arena, b->open.items[b->open.len - 1]->children, node);
    else b->root = node;
    PUSH(b->arena, b->open, node);
    return NULL;
}

static Err *close_node(void *context, const char *name, Str text) {
    (void)name;
    Builder *b = context;
    b->open.items[--b->open.len]->text = str_dup(b->arena, text);
    return NULL;
}

Err *xml_parse(Arena *a, Str text, const XmlNode **root) {
    static const XmlHandlers handlers = {open_node, close_node};
    Builder builder = {a};
    AUTO(XmlStream) stream = {&handlers, &builder};
    TRY(xml_stream_open(&stream, NULL));
    /* A slow server sends blanks first, to keep the connection open. */
    Err *broken = xml_stream_feed(&stream, str_trim(text), true);
    *root = broken ? NULL : builder.root;
    err_free(broken);
    return NULL;
}

const XmlNode *xml_child(const XmlNode *node, const char *name) {
    static const XmlNode none = {"", ""};
    if (!node) return &none;
    FOR_EACH (child, node->children)
        if (text_eq((*child)->name, name)) return *child;
    return &none;
}

const char *xml_escape(Arena *a, const char *text) {
    Buf out = buf_new(a);
    for (; *text; text++) buf_format(&out, strchr("<>&", *text) ? "&#%d;" : "%c", *text);
    return buf_text(&out);
}
