#include "formats/yaml_reader.h"
#include "providers/docker/recipe_image.h"
#include "support/harness.h"
#include "sweep/recipe_file.h"

static void put_random_text(struct sl__buffer *yaml, uint64_t *seed)
{
    static const char *const pieces[] = {"a", "a", "b",  "/",  ".",  " ",       "*",
                                         "$", "'", "\\", "\"", "\n", "\nFROM x"};
    char text[64] = "";

    for (uint64_t count = random_below(seed, 4), size = 0; count > 0; count--) {
        const char *piece = pieces[random_below(seed, SL_COUNT(pieces))];

        memcpy(text + size, piece, strlen(piece) + 1);
        size += strlen(piece);
    }
    sl__json_string(&(struct sl__json_writer){.out = yaml}, NULL, text);
}

/* Each @ of `shape` becomes a random string. */
static void put_random_template(struct sl__buffer *yaml, uint64_t *seed)
{
    static const char *const shapes[] = {
        "base: @",
        "base: a\nuser: @",
        "base: a\nworkdir: @",
        "base: a\nenv: {@: @}",
        "base: a\ncopy: {@: @}",
        "base: a\nrun: [@, {command: @, user: @}]",
    };

    for (const char *at = shapes[random_below(seed, SL_COUNT(shapes))]; *at; at++) {
        if (*at == '@')
            put_random_text(yaml, seed);
        else
            sl__buffer_append(yaml, at, 1);
    }
}

static void assert_one_instruction_a_line(const char *dockerfile)
{
    for (const char *end = strchr(dockerfile, '\n'); end[1]; end = strchr(end + 1, '\n')) {
        const char *line = end + 1;

        assert_true(end[-1] != '\\');
        assert_true(!strncmp(line, "USER ", 5) || !strncmp(line, "WORKDIR /", 9) ||
                    !strncmp(line, "ENV ", 4) || !strncmp(line, "COPY --", 7) ||
                    !strncmp(line, "RUN [", 5));
    }
}

static void any_value_is_refused_by_line_or_stays_in_its_instruction(void **state SL_UNUSED)
{
    struct sl__yaml_source source = {{"t.yaml", 1}, SL_ETEMPLATE};
    uint64_t seed = 1;
    size_t accepted = 0;

    for (int round = 0; round < 5000; round++) {
        struct sl__arena arena = {0};
        struct sl__buffer text = {0};
        struct sl__value *file;
        struct sl__recipe recipe;
        sl_error err;

        put_random_template(&text, &seed);
        assert_ok(sl__yaml_parse(&file, &arena, sl__buffer_bytes(&text), source, &err));
        sl__buffer_truncate(&text, 0);
        if (sl__recipe_compose(&recipe, &arena, &(struct sl__recipe_chain){{file}, 1}, &err)) {
            assert_int_equal(err.status, SL_ETEMPLATE);
            assert_contains(err.message, "t.yaml:");
        } else {
            assert_ok(sl__recipe_dockerfile(&text, &recipe, &err));
            assert_one_instruction_a_line(text.data);
            accepted++;
        }
        sl__buffer_free(&text);
        sl__arena_free(&arena);
    }
    assert_in_range(accepted, 200, 4800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_is_refused_by_line_or_stays_in_its_instruction),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
