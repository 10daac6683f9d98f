#include "sandbox/keep/rows.h"

#include "formats/units.h"
#include "runtime/error.h"

#include <errno.h>
#include <stdlib.h>

#define FORMAT "1"

enum type {
    TEXT = 1,
    TEXTS,
    FLAG,
    INT,
    COUNT, /* any 64-bit integer that is not negative */
    REAL,
    ENDING,
    NETWORK,
};

/* A table of them ends with a NULL key. */
struct field {
    const char *key;
    enum type type;
    uint16_t offset;
    bool required;
};

#define OF_ENTRY(member) offsetof(struct sl__kept_entry, member)
#define OF_OPTS(member) offsetof(sl_sandbox_opts, member)
#define OF_COMMAND(member) offsetof(sl_kept_command, member)
#define OF_CHANGE(member) offsetof(sl_kept_change, member)

static const struct field entry_fields[] = {
    {"provider", TEXT, OF_ENTRY(info.provider), true},
    {"sandbox_id", TEXT, OF_ENTRY(info.sandbox_id)},
    {"token", TEXT, OF_ENTRY(token), true},
    {"place", TEXT, OF_ENTRY(place)},
    {"attempt", TEXT, OF_ENTRY(info.attempt)},
    {"origin", TEXT, OF_ENTRY(info.origin)},
    {"reason", TEXT, OF_ENTRY(info.reason)},
    {"kept_at", COUNT, OF_ENTRY(info.kept_at), true},
    {"workdir", TEXT, OF_ENTRY(info.workdir), true},
    {"env", TEXTS, OF_ENTRY(info.env)},
    {"diff_error", TEXT, OF_ENTRY(diff_error)},
    {"owned_paths", TEXTS, OF_ENTRY(owned_paths)},
    {NULL},
};

/* Not the ttl, since whoever enters gives it a new life. */
static const struct field option_fields[] = {
    {"image", TEXT, OF_OPTS(image)},
    {"dockerfile", TEXT, OF_OPTS(dockerfile)},
    {"rootfs", TEXT, OF_OPTS(rootfs)},
    {"workdir", TEXT, OF_OPTS(workdir)},
    {"user", TEXT, OF_OPTS(user)},
    {"memory_bytes", COUNT, OF_OPTS(memory_bytes)},
    {"cpus", REAL, OF_OPTS(cpus)},
    {"processes", COUNT, OF_OPTS(processes)},
    {"disk_bytes", COUNT, OF_OPTS(disk_bytes)},
    {"network", NETWORK, OF_OPTS(network)},
    {"allow_hosts", TEXTS, OF_OPTS(allow_hosts)},
    {"exec", TEXT, OF_OPTS(exec)},
    {"runtime", TEXT, OF_OPTS(runtime)},
    {"options", TEXTS, OF_OPTS(options)},
    {NULL},
};

static const struct field mount_fields[] = {
    {"source", TEXT, offsetof(sl_mount, source), true},
    {"target", TEXT, offsetof(sl_mount, target), true},
    {"flags", COUNT, offsetof(sl_mount, flags)},
    {NULL},
};

static const struct field command_fields[] = {
    {"argv", TEXTS, OF_COMMAND(argv), true},
    {"phase", TEXT, OF_COMMAND(phase)},
    {"cwd", TEXT, OF_COMMAND(cwd)},
    {"user", TEXT, OF_COMMAND(user)},
    {"ending", ENDING, OF_COMMAND(ending), true},
    {"exit_code", INT, OF_COMMAND(exit_code), true},
    {"signal", INT, OF_COMMAND(signal)},
    {"duration_ms", COUNT, OF_COMMAND(duration_ms)},
    {NULL},
};

static const struct field change_fields[] = {
    {"path", TEXT, OF_CHANGE(path), true},
    {"change", TEXT, OF_CHANGE(change), true},
    {"named_only", FLAG, OF_CHANGE(named_only)},
    {"patch", TEXT, OF_CHANGE(patch), true},
    {NULL},
};

static const char *const networks[] = {[SL_NETWORK_DEFAULT] = "default",
                                       [SL_NETWORK_NONE] = "none",
                                       [SL_NETWORK_ALL] = "all",
                                       [SL_NETWORK_ALLOW] = "allow"};

/* ---- Writing ---- */

static void write_texts(struct sl__json_writer *json, const char *key, const char *const *list)
{
    if (!list)
        return;
    sl__json_begin_array(json, key);
    for (; *list; list++)
        sl__json_string(json, NULL, *list);
    sl__json_end_array(json);
}

static void write_field(struct sl__json_writer *json, const struct field *field, const void *at)
{
    switch (field->type) {
    case TEXT:
        sl__json_string(json, field->key, *(const char *const *)at);
        break;
    case TEXTS:
        write_texts(json, field->key, *(const char *const *const *)at);
        break;
    case FLAG:
        sl__json_bool(json, field->key, *(const bool *)at);
        break;
    case INT:
        sl__json_int(json, field->key, *(const int *)at);
        break;
    case COUNT:
        sl__json_uint(json, field->key, *(const uint64_t *)at);
        break;
    case REAL:
        sl__json_double(json, field->key, *(const double *)at);
        break;
    case ENDING:
        sl__json_string(json, field->key, sl_ending_name(*(const sl_ending *)at));
        break;
    case NETWORK:
        sl__json_string(json, field->key, networks[*(const sl_network *)at]);
        break;
    }
}

static void write_fields(struct sl__json_writer *json, const struct field *fields, const void *from)
{
    for (; fields->key; fields++)
        write_field(json, fields, (const char *)from + fields->offset);
}

static void write_object(struct sl__json_writer *json, const struct field *fields, const void *from)
{
    sl__json_begin_object(json, NULL);
    write_fields(json, fields, from);
    sl__json_end_object(json);
}

void sl__entry_write(struct sl__buffer *out, const struct sl__kept_entry *entry)
{
    struct sl__json_writer json = {.out = out};

    sl__json_begin_object(&json, NULL);
    sl__json_raw(&json, "format", sl__text(FORMAT));
    write_fields(&json, entry_fields, entry);
    sl__json_begin_object(&json, "sandbox");
    write_fields(&json, option_fields, &entry->opts);
    sl__json_begin_array(&json, "mounts");
    for (size_t i = 0; i < entry->opts.mount_count; i++)
        write_object(&json, mount_fields, &entry->opts.mounts[i]);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
    sl__json_end_object(&json);
    sl__buffer_puts(out, "\n");
}

void sl__command_write(struct sl__buffer *out, const sl_kept_command *command)
{
    write_object(&(struct sl__json_writer){.out = out}, command_fields, command);
    sl__buffer_puts(out, "\n");
}

void sl__change_write(struct sl__buffer *out, const sl_kept_change *change)
{
    write_object(&(struct sl__json_writer){.out = out}, change_fields, change);
    sl__buffer_puts(out, "\n");
}

/* ---- Reading ---- */

static bool read_texts(const char *const **out, const struct sl__value *list,
                       struct sl__arena *arena)
{
    const char **texts = sl__arena_alloc(arena, sl__value_count(list) + 1, sizeof *texts);

    *out = texts;
    if (!texts || list->kind != SL_VALUE_LIST)
        return false;
    SL_VALUE_EACH (item, list) {
        if (item->kind != SL_VALUE_STRING)
            return false;
        *texts++ = item->text.data;
    }
    return true;
}

static bool read_number(void *at, enum type type, const char *text)
{
    char *end;

    if (type == REAL)
        return sl__number_parse(at, text, NULL) == SL_OK;
    errno = 0;
    if (type == INT)
        *(int *)at = (int)strtol(text, &end, 10);
    else
        *(uint64_t *)at = strtoull(text, &end, 10);
    return errno == 0 && !*end && (type == INT || *text != '-');
}

/* An ending that a later release added is read as one that is not known. */
static sl_ending ending_named(const char *name)
{
    sl_ending ending = SL_ENDED_EXITED;

    while (ending < SL_ENDED_LOST && !sl__same(name, sl_ending_name(ending)))
        ending++;
    return ending;
}

static bool read_network(sl_network *out, const char *name)
{
    for (size_t i = 0; i < SL_COUNT(networks); i++) {
        *out = (sl_network)i;
        if (sl__same(name, networks[i]))
            return true;
    }
    return false;
}

static bool read_field(void *at, enum type type, const struct sl__value *value,
                       struct sl__arena *arena)
{
    const char *text = value->kind == SL_VALUE_STRING ? value->text.data : NULL;

    switch (type) {
    case TEXT:
        *(const char **)at = text;
        return text != NULL;
    case TEXTS:
        return read_texts(at, value, arena);
    case FLAG:
        *(bool *)at = value->kind == SL_VALUE_BOOL && sl__same(value->text.data, "true");
        return value->kind == SL_VALUE_BOOL;
    case ENDING:
        *(sl_ending *)at = ending_named(text);
        return text != NULL;
    case NETWORK:
        return read_network(at, text);
    default:
        return value->kind == SL_VALUE_NUMBER && read_number(at, type, value->text.data);
    }
}

static sl_status read_fields(void *into, const struct field *fields, const struct sl__value *object,
                             struct sl__arena *arena, sl_error *err)
{
    for (; fields->key; fields++) {
        const struct sl__value *value = sl__value_get(object, fields->key);

        if (value ? read_field((char *)into + fields->offset, fields->type, value, arena)
                  : !fields->required)
            continue;
        if (arena->failed)
            return sl__no_memory(err);
        return sl_fail(err, SL_EKEPT, "\"%s\" is missing or malformed", fields->key);
    }
    return SL_OK;
}

static sl_status read_options(sl_sandbox_opts *out, const struct sl__value *object,
                              struct sl__arena *arena, sl_error *err)
{
    const struct sl__value *list = sl__value_get(object, "mounts");
    sl_mount *mounts = sl__arena_alloc(arena, sl__value_count(list) + 1, sizeof *mounts);

    if (!mounts)
        return sl__no_memory(err);
    *out = (sl_sandbox_opts){.size = sizeof *out, .mounts = mounts};

    sl_status rc = read_fields(out, option_fields, object, arena, err);
    SL_VALUE_EACH (item, list) {
        if (rc == SL_OK)
            rc = read_fields(&mounts[out->mount_count++], mount_fields, item, arena, err);
    }
    return rc;
}

/* It goes into the paths of requests. */
static bool is_plain_name(const char *name)
{
    static const char characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    size_t length = strspn(name, characters);

    return length > 0 && length <= 64 && !name[length];
}

sl_status sl__entry_read(struct sl__kept_entry *out, const struct sl__value *row,
                         struct sl__arena *arena, sl_error *err)
{
    const struct sl__value *format = sl__value_get(row, "format");

    *out = (struct sl__kept_entry){0};
    if (!format || format->kind != SL_VALUE_NUMBER)
        return sl_fail(err, SL_EKEPT, "\"format\" is missing or malformed");
    if (!sl__same(format->text.data, FORMAT))
        return sl_fail(err, SL_EKEPT, "it has format %s, which needs a newer sandloop",
                       format->text.data);

    sl_status rc = read_fields(out, entry_fields, row, arena, err);
    if (rc == SL_OK)
        rc = read_options(&out->opts, sl__value_get(row, "sandbox"), arena, err);
    if (rc == SL_OK && out->info.sandbox_id &&
        (!is_plain_name(out->info.sandbox_id) || !out->opts.user || !out->opts.workdir))
        rc = sl_fail(err, SL_EKEPT, "its sandbox's id, user or workdir is missing or malformed");
    out->info.image = out->opts.image;
    out->opts.attempt = out->info.attempt;
    return rc;
}

sl_status sl__command_read(sl_kept_command *out, const struct sl__value *row,
                           struct sl__arena *arena, sl_error *err)
{
    *out = (sl_kept_command){0};
    return read_fields(out, command_fields, row, arena, err);
}

sl_status sl__change_read(sl_kept_change *out, const struct sl__value *row, struct sl__arena *arena,
                          sl_error *err)
{
    *out = (sl_kept_change){0};
    return read_fields(out, change_fields, row, arena, err);
}
