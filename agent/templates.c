#include "agent/templates.h"

#include "providers/recipe.h"

#include <mbedtls/md.h>
#include <strings.h>

/* The pins. */
#define CLAUDE_CODE_VERSION "2.1.207"
#define CODEX_VERSION "0.144.1"
#define BUB_COMMIT "86fbd0febc1665353f5131173554e1f513e66b4c"
#define BUB_PLUGIN_COMMIT "add4a6a133c5658aec8f167ef50804d9ee55d22e"
#define BUB_PYTHON "3.12"

#define BUB_OVERRIDE "bub @ git+https://github.com/CorrectRoadH/bub.git@" BUB_COMMIT
#define BUB_PLUGIN                                                                                 \
    "git+https://github.com/bubbuild/bub-contrib.git@" BUB_PLUGIN_COMMIT                           \
    "#subdirectory=packages/bub-tapestore-otel"

/* A pipe straight from curl would hide a download that failed. */
#define FETCH_AND_RUN(url, shell)                                                                  \
    "installer=$(curl -fsSL " url ")\n"                                                            \
    "printf '%s\\n' \"$installer\" | " shell

#define BUB_INSTALL                                                                                \
    FETCH_AND_RUN("https://astral.sh/uv/install.sh", "sh\n")                                       \
    "echo '" BUB_OVERRIDE "' >/tmp/bub-override.txt\n"                                             \
    "/home/user/.local/bin/uv tool install bub --force --python " BUB_PYTHON                       \
    " --prerelease allow --overrides /tmp/bub-override.txt --with '" BUB_PLUGIN "'"

/* bub's marker and hash are niceeval's, so that either accepts the other's images. */
const struct sl__agent_template sl__agent_templates[] = {
    {
        .name = "claude-code",
        .summary = "Anthropic's coding agent",
        .version = CLAUDE_CODE_VERSION,
        .e2b_base = "claude",
        .user = "user",
        .program = "/home/user/.local/bin/claude",
        .marker = "/home/user/.local/share/sandloop/claude-code-install-hash",
        .install = FETCH_AND_RUN("https://claude.ai/install.sh", "bash -s " CLAUDE_CODE_VERSION),
        .spec = "claude-code " CLAUDE_CODE_VERSION,
    },
    {
        .name = "codex",
        .summary = "OpenAI's coding agent",
        .version = CODEX_VERSION,
        .e2b_base = "codex",
        .user = "root",
        .program = "codex",
        .marker = "/usr/local/share/sandloop/codex-install-hash",
        .install = "npm install --global @openai/codex@" CODEX_VERSION,
        .spec = "codex " CODEX_VERSION,
    },
    {
        .name = "bub",
        .summary = "The bub agent, with its OpenTelemetry plugin",
        .version = BUB_COMMIT,
        .user = "user",
        .program = "/home/user/.local/bin/bub",
        .marker = "/home/user/.local/share/niceeval/bub-install-hash",
        .install = BUB_INSTALL,
        .spec = "bub --override(" BUB_OVERRIDE ") --with " BUB_PLUGIN,
        .spec_end = " --checkpoint(.local)",
        .takes_packages = true,
    },
    {NULL},
};

const struct sl__agent_template *sl__agent_template_find(const char *name)
{
    for (const struct sl__agent_template *agent = sl__agent_templates; agent->name; agent++) {
        if (strcasecmp(agent->name, name) == 0)
            return agent;
    }
    return NULL;
}

/* The first 12 digits of an MD5, which guards against nothing but a stale install. */
static sl_status put_hash(struct sl__buffer *out, const struct sl__agent_template *agent,
                          const char *const *packages)
{
    struct sl__buffer spec = {0};
    unsigned char sum[16] = {0};

    sl__buffer_puts(&spec, agent->spec);
    for (; *packages; packages++)
        sl__buffer_printf(&spec, " --with %s", *packages);

    sl_status rc = sl__buffer_puts(&spec, agent->takes_packages ? agent->spec_end : "");
    if (rc == SL_OK && mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_MD5),
                                  (const unsigned char *)spec.data, spec.size, sum) != 0)
        rc = SL_ESYSTEM;
    for (size_t i = 0; i < 6; i++)
        sl__buffer_printf(out, "%02x", sum[i]);
    sl__buffer_free(&spec);
    return rc;
}

sl_status sl__agent_install_script(struct sl__buffer *out, const struct sl__agent_template *agent,
                                   const char *const *packages)
{
    sl__buffer_printf(out, "program=%s marker=%s hash=", agent->program, agent->marker);

    sl_status rc = put_hash(out, agent, packages);
    sl__buffer_printf(out,
                      "\ninstalled() { [ -x \"$(command -v $program)\" ]; }\n"
                      "if installed && [ \"$(cat $marker 2>/dev/null)\" = $hash ]; then\n"
                      "    echo \"%s is installed already ($hash)\"\n"
                      "    exit\n"
                      "fi\n%s",
                      agent->name, agent->install);
    for (; *packages; packages++) {
        sl__buffer_puts(out, " --with ");
        sl__shell_quote(out, *packages);
    }
    sl__buffer_puts(out, "\ninstalled\n"
                         "mkdir -p ${marker%/*}\n"
                         "printf %s $hash >$marker");
    return rc == SL_OK ? out->status : rc;
}
