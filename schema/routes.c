#include "schema/routes.h"

#include <ctype.h>
#include <string.h>

#define VARIABLE "{id}"

enum {
    PORT_DEPTH = 1,
    METHOD_DEPTH,
    FIRST_SEGMENT_DEPTH,
    MAX_DEPTH = FIRST_SEGMENT_DEPTH + 10, /* what follows is left out */
    MAX_WORD_SIZE = 80,                   /* the full name of a gRPC service can be long */
    MAX_DIGITS = 2,                       /* as in v1beta1 */
    MAX_VALUES = 32,                      /* of one segment, that are told apart */
    LEAST_USES = 3,                       /* of a word */
    RARE_PART = 8, /* a segment of whose requests more have rare values is not spelled */
};

struct route_node {
    uint32_t parent, depth, values;
    int64_t uses, strays; /* those for whose next segment there was no room */
    bool is_used, is_opaque;
    uint32_t last_child; /* that was asked for, as it most often is again */

    /* From routes_settle(). The totals include the nodes that are the same. */
    uint32_t same_as;
    int64_t total, rare;
};

struct word {
    const char *bytes;
    size_t size;
};

static const struct word variable = {VARIABLE, sizeof VARIABLE - 1};

static struct route_node *node_of(const struct routes *routes, uint32_t number)
{
    return &routes->nodes.items[number - 1];
}

static struct word word_of(const struct routes *routes, uint32_t number)
{
    const struct interned *key = intern_get(&routes->keys, number);
    return (struct word){key->bytes + sizeof(uint32_t), key->size - sizeof(uint32_t)};
}

static bool are_same(struct word a, struct word b)
{
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static bool is_variable(struct word word)
{
    return are_same(word, variable);
}

static uint32_t look_up(struct routes *routes, uint32_t parent, struct word word, size_t bound)
{
    char key[sizeof parent + MAX_WORD_SIZE];
    memcpy(key, &parent, sizeof parent);
    memcpy(key + sizeof parent, word.bytes, word.size);
    uint32_t number = intern_find(&routes->keys, key, sizeof parent + word.size);
    if (number || routes->nodes.count >= bound)
        return number;
    number = intern_add(&routes->keys, key, sizeof parent + word.size);
    uint32_t depth = parent ? node_of(routes, parent)->depth + 1 : PORT_DEPTH;
    *ARRAY_PUSH(routes->nodes) = (struct route_node){parent, depth, .same_as = number};
    if (parent)
        node_of(routes, parent)->values += !is_variable(word);
    return number;
}

/* The child with that word. It is added if there are fewer nodes than `bound`, and else 0. */
static uint32_t child_of(struct routes *routes, uint32_t parent, struct word word, size_t bound)
{
    uint32_t child = parent ? node_of(routes, parent)->last_child : routes->last_root;
    if (child && are_same(word_of(routes, child), word))
        return child;
    child = look_up(routes, parent, word, bound);
    *(parent ? &node_of(routes, parent)->last_child : &routes->last_root) = child;
    return child;
}

static bool has_form_of_word(struct word word)
{
    size_t digits = 0;
    for (size_t i = 0; i < word.size; i++) {
        unsigned char c = (unsigned char)word.bytes[i];
        if (c > 0x7f || !(isalnum(c) || c == '-' || c == '_' || c == '.'))
            return false;
        digits += isdigit(c) != 0;
    }
    return word.size <= MAX_WORD_SIZE && digits <= MAX_DIGITS &&
           !isdigit((unsigned char)word.bytes[0]);
}

static struct word known_method(const struct request_target *target)
{
    static const char *const methods[] = {"",      "GET",  "POST",    "PUT",  "DELETE",
                                          "PATCH", "HEAD", "OPTIONS", "OTHER"};
    size_t at = 0;
    while (at + 1 < COUNT_OF(methods) &&
           (strlen(methods[at]) != target->method_size ||
            (at && memcmp(methods[at], target->method, target->method_size) != 0)))
        at++;
    return (struct word){methods[at], strlen(methods[at])};
}

/* How many of the bytes come before any of the three `ends`, or a NUL. */
static size_t size_before(const char *bytes, size_t size, const char ends[3])
{
    for (size_t at = 0; at < size; at++)
        if (!bytes[at] || bytes[at] == ends[0] || bytes[at] == ends[1] || bytes[at] == ends[2])
            return at;
    return size;
}

bool request_target_parse(const char *text, size_t size, struct request_target *target)
{
    size_t capitals = 0;
    while (capitals < size && text[capitals] >= 'A' && text[capitals] <= 'Z')
        capitals++;
    size_t start = capitals && capitals < size && text[capitals] == ' ' ? capitals + 1 : 0;
    const char *path = text + start;
    *target = (struct request_target){.method = text,
                                      .method_size = start ? capitals : 0,
                                      .path = path,
                                      .path_size = size_before(path, size - start, " \r\n")};
    return target->path_size &&
           (*path == '/' || (target->path_size > 7 && (memcmp(path, "http://", 7) == 0 ||
                                                       memcmp(path, "https://", 8) == 0)));
}

static uint32_t descend(struct routes *routes, uint32_t parent, struct word word, int64_t uses)
{
    bool is_full = node_of(routes, parent)->values >= MAX_VALUES;
    uint32_t child = child_of(routes, parent, word, is_full ? 0 : MAX_ROUTE_NODES);
    if (!child && is_full) {
        node_of(routes, parent)->strays += is_variable(word) ? 0 : uses;
        child = child_of(routes, parent, variable, MAX_ROUTE_NODES);
    }
    if (child)
        node_of(routes, child)->uses += uses;
    return child;
}

uint32_t routes_find(struct routes *routes, const struct request_target *target, int64_t uses)
{
    const char *at = target->path;
    size_t size = size_before(at, target->path_size, "?#;");
    const char *end = at + size;
    bool is_cut = target->is_cut && size == target->path_size;
    for (int slashes = size && *at != '/' ? 3 : 0; slashes && at < end; at++)
        slashes -= *at == '/';
    uint32_t node =
        child_of(routes, 0, (struct word){(const char *)&target->port, sizeof target->port},
                 MAX_ROUTE_NODES);
    node = node ? descend(routes, node, known_method(target), uses) : 0;
    while (node && at < end && node_of(routes, node)->depth < MAX_DEPTH) {
        struct word word = {at, size_before(at, (size_t)(end - at), "///")};
        at += word.size;
        bool is_whole = at < end || !is_cut;
        at += at < end;
        if (word.size)
            node =
                descend(routes, node, is_whole && has_form_of_word(word) ? word : variable, uses);
    }
    if (node)
        node_of(routes, node)->is_used = true;
    return node;
}

void routes_count(struct routes *routes, uint32_t number)
{
    for (; number; number = node_of(routes, number)->parent)
        node_of(routes, number)->uses++;
}

uint32_t routes_find_opaque(struct routes *routes, const void *key, size_t size)
{
    uint32_t number =
        child_of(routes, 0, (struct word){key, MIN_OF(size, MAX_WORD_SIZE)}, MAX_ROUTE_NODES);
    if (number)
        node_of(routes, number)->is_used = node_of(routes, number)->is_opaque = true;
    return number;
}

/* The node's place under what its parent is the same as. Those places have a bound of their own. */
static uint32_t moved(struct routes *routes, uint32_t number, struct word word)
{
    uint32_t parent = node_of(routes, node_of(routes, number)->parent)->same_as;
    uint32_t place = child_of(routes, parent, word, 2 * (size_t)MAX_ROUTE_NODES);
    return place ? place : number;
}

static bool is_common(const struct routes *routes, const struct route_node *node)
{
    const struct route_node *parent = node_of(routes, node->parent);
    return node->total >= LEAST_USES &&
           (parent->values < MAX_VALUES || node->total >= parent->total / MAX_VALUES);
}

static void settle_depth(struct routes *routes, uint32_t depth)
{
    for (uint32_t number = 1; number <= routes->nodes.count; number++) {
        if (node_of(routes, number)->depth != depth)
            continue;
        uint32_t place =
            depth < FIRST_SEGMENT_DEPTH ? number : moved(routes, number, word_of(routes, number));
        node_of(routes, number)->same_as = place;
        node_of(routes, place)->total += node_of(routes, number)->uses;
    }
    for (uint32_t number = 1; number <= routes->nodes.count; number++) {
        struct route_node node = *node_of(routes, number);
        if (node.depth != depth)
            continue;
        const struct route_node *place = node_of(routes, node.same_as);
        if (depth >= FIRST_SEGMENT_DEPTH && !is_variable(word_of(routes, number)) &&
            !is_common(routes, place)) {
            node_of(routes, place->parent)->rare += node.uses;
            node.same_as = moved(routes, number, variable);
            node_of(routes, number)->same_as = node.same_as;
            node_of(routes, node.same_as)->total += node.same_as == number ? 0 : node.uses;
        }
        node_of(routes, node.same_as)->rare += node.strays;
    }
}

void routes_settle(struct routes *routes)
{
    for (size_t i = 0; i < routes->nodes.count; i++)
        routes->nodes.items[i].total = routes->nodes.items[i].rare = 0;
    for (uint32_t depth = METHOD_DEPTH; depth <= MAX_DEPTH; depth++)
        settle_depth(routes, depth);
}

struct route routes_get(const struct routes *routes, uint32_t number)
{
    const struct route_node *node = node_of(routes, number);
    return (struct route){node->is_used, node->is_opaque, node->same_as};
}

static void append_segments(const struct routes *routes, uint32_t number, bool spells_all,
                            struct buffer *out)
{
    const struct route_node *node = node_of(routes, number);
    struct word word = word_of(routes, number);
    if (node->depth == METHOD_DEPTH) {
        buffer_printf(out, "%.*s%s", (int)word.size, word.bytes, word.size ? " " : "");
        return;
    }
    append_segments(routes, node->parent, spells_all, out);
    const struct route_node *parent = node_of(routes, node->parent);
    bool is_safe = is_common(routes, node) && (node->depth == FIRST_SEGMENT_DEPTH ||
                                               parent->rare <= parent->total / RARE_PART);
    word = is_safe || spells_all || is_variable(word) ? word : (struct word){"*", 1};
    buffer_printf(out, "/%.*s", (int)word.size, word.bytes);
}

void routes_append_template(const struct routes *routes, uint32_t number, bool spells_all,
                            struct buffer *out)
{
    const struct route_node *node = node_of(routes, number);
    if (node->depth < METHOD_DEPTH)
        return;
    append_segments(routes, node->same_as, spells_all, out);
    if (node->depth == METHOD_DEPTH)
        buffer_append_text(out, "/");
}

void routes_free(struct routes *routes)
{
    intern_free(&routes->keys);
    free(routes->nodes.items);
    *routes = (struct routes){0};
}
