"""`sandloop agent`: named agents, their events, iterations, secrets and bad input."""

import pytest
from agent_support import PRELUDE, prints

pytest_plugins = ["agent_support"]

KEY = "made-up-key-0123456789"
DONE = "<promise>COMPLETE</promise>"
VARIABLES = """ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_BASE_URL
    CODEX_API_KEY OPENAI_API_KEY OPENAI_BASE_URL BUB_API_KEY BUB_API_BASE"""


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in VARIABLES.split():
        monkeypatch.delenv(name, raising=False)


def usage(fresh, written, read, output):
    return {
        "input_tokens": fresh,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read,
        "output_tokens": output,
    }


def assistant(block):
    message = {"id": "msg_1", "content": [block], "usage": usage(1, 2, 3, 4)}
    return {"type": "assistant", "message": message}


CLAUDE = [
    {"type": "system", "subtype": "init", "session_id": "s"},
    {"type": "rate_limit_event", "note": DONE},
    assistant({"type": "tool_use", "name": "Bash", "input": {"command": "make test"}}),
    {"type": "user", "message": {"content": [{"type": "tool_result", "content": DONE}]}},
    assistant({"type": "text", "text": f"I fixed it.\nWith {KEY}"}),
    {"type": "result", "result": f"I fixed it.\nWith {KEY}", "usage": usage(10, 20, 70, 5)},
]
CODEX = [
    {"type": "thread.started", "thread_id": "t"},
    {"type": "item.started", "item": {"type": "command_execution", "command": "make test"}},
    {"type": "item.completed", "item": {"type": "command_execution", "aggregated_output": DONE}},
    {
        "type": "item.completed",
        "item": {"type": "agent_message", "text": f"I fixed it.\nWith {KEY}"},
    },
    {
        "type": "turn.completed",
        "usage": {"input_tokens": 100, "cached_input_tokens": 70, "output_tokens": 5},
    },
]


def install(repo, program, script):
    """Put a scripted agent on the sandbox's PATH. It commits how it was called."""
    record = 'printf "%s\\n" "$@" >arguments; cat >stdin\n'
    path = repo.sandloop.write(f"bin/{program}", f"#!/bin/sh\n{PRELUDE}{record}{script}")
    path.chmod(0o755)
    repo.flags += [
        f"--set=sandbox.mounts=[{path.parent}:/agents]",
        "--env=PATH=/agents:/usr/bin:/bin",
    ]


@pytest.mark.parametrize(
    ("name", "program", "variable", "seen_as", "events", "tool", "arguments"),
    [
        ("claude-code", "claude", "ANTHROPIC_API_KEY", "ANTHROPIC_API_KEY", CLAUDE, "Bash",
         "--print --verbose --output-format stream-json --dangerously-skip-permissions --model m"),
        ("codex", "codex", "OPENAI_API_KEY", "CODEX_API_KEY", CODEX, "run",
         "exec --json --dangerously-bypass-approvals-and-sandbox --model m -"),
    ],
    ids=["claude-code", "codex"],
)  # fmt: skip
def test_events_become_progress_and_tokens(
    repo, name, program, variable, seen_as, events, tool, arguments
):
    install(repo, program, f'test "${seen_as}" = {KEY}; echo >>n; commit Fix\n{prints(*events)}')
    done = repo.agent(
        None, "--agent", name, "--model", "m", "--max-iterations=2", env={variable: KEY}
    )

    shown = f"  > {tool}: make test\n  I fixed it.\n  With ***\n"
    assert done.stderr == f"sandloop: iteration 1 of 2\n{shown}sandloop: iteration 2 of 2\n{shown}"
    assert done.json["tokens"] == {"input": 200, "cached": 140, "output": 10}
    assert not done.json["completed"], "a signal in a tool's output is not the agent's"
    assert repo.read("arguments").split() == arguments.split()
    assert repo.read("stdin") == "Go"


def test_bub_gets_its_prompt_as_an_argument(repo):
    install(repo, "bub", 'echo "$BUB_MODEL $BUB_API_KEY"')
    prompt = "--help $(true) 'x'"
    done = repo.agent(
        None, "--agent=bub", "--model=openai:m", f"--prompt={prompt}", env={"BUB_API_KEY": KEY}
    )
    assert "openai:m ***" in done.stderr
    assert repo.read("arguments").splitlines() == ["run", "--", prompt]


def test_a_reported_failure_is_the_cause_and_tokens_so_far_count(repo):
    events = [*CLAUDE[:-1], {"type": "result", "is_error": True, "result": "Out of credit"}]
    done = repo.agent(prints(*events) + "echo noise >&2; exit 1", status=1)
    assert done.error["message"].endswith("exit code 1: Out of credit")
    assert done.json["tokens"] == {"input": 6, "cached": 3, "output": 4}


@pytest.mark.parametrize(
    ("env", "host"),
    [
        ({}, "api.anthropic.com"),
        ({"ANTHROPIC_BASE_URL": "https://gateway.test/v1"}, "gateway.test"),
    ],
)
def test_a_named_agent_may_reach_only_its_api(repo, standin, env, host):
    """The stand-in's sandboxes have no network, and it only records the policy."""
    program = repo.write("bin/claude", "#!/bin/sh\n")
    program.chmod(0o755)
    repo.commit("Add a scripted agent")
    flags = ["--provider=e2b", "--agent=claude-code", "--env=PATH=/workspace/bin:/usr/bin:/bin"]
    repo.agent(None, *flags, env={"ANTHROPIC_API_KEY": KEY, **env})
    (create,) = standin.calls("POST", "/sandboxes")
    assert create.json()["network"]["allowOut"] == [host]
    assert KEY not in str(create.json())


def test_iterations_share_a_sandbox_and_end_at_the_signal(repo):
    prompt = repo.sandloop.write("prompt.md", "\ufeffSay\n")
    script = 'cat >>said; [ $(wc -l <said) -lt 3 ] || echo "so: FIN"'
    flags = ["--prompt-file", prompt, "--max-iterations=9", "--completion-signal=FIN", "--isolated"]
    result = repo.agent(script, *flags).json
    assert (result["iterations"], result["completed"]) == (3, True)
    assert repo.read("said") == "Say\n" * 3
    assert len(result["commits"]) == 1


def test_silence_after_the_signal_is_success(repo):
    done = repo.agent(f"echo '{DONE}'; hang", "--idle-timeout=1s", status=None)
    assert done.returncode == (0 if DONE in done.stderr else 5)


def test_secrets_are_masked_and_keep_work_out_of_the_checkout(repo):
    lines = "first-line-of-it\nsecond-line-of-it"
    script = (
        'echo "$TOKEN $PEM"; echo "$TOKEN" >leak; commit "Use $TOKEN"; echo "$TOKEN" >&2; exit 1'
    )
    done = repo.agent(
        script, "--secret=TOKEN", "--secret=PEM", env={"TOKEN": KEY, "PEM": lines}, status=1
    )
    for secret in KEY, *lines.split():
        assert secret not in done.stdout + done.stderr
    assert done.json["commits"][0]["subject"] == "Use ***"
    assert "do not push" in done.stderr
    repo.assert_untouched()


def test_output_stays_text(repo):
    script = r"printf '\033[2Ja\000b\n'; head -c 3000000 /dev/zero | tr '\0' x; printf '\nend\n'"
    script += r"""; git commit -q --allow-empty -m "$(printf '\033[2J')" """
    done = repo.sandloop(*repo.argv(script), env=repo.env)
    assert "\x1b" not in done.stdout + done.stderr
    assert "\\x1b[2Ja b\n" in done.stderr
    assert done.stderr.endswith("x...\n  end\n")


@pytest.mark.parametrize(
    ("script", "flags", "status", "words"),
    [
        (None, [], 2, "name or a command"),
        ("true", ["--agent=codex"], 2, "name or a command"),
        (None, ["--agent=hal"], 2, "no agent `hal`"),
        (None, ["--agent=codex"], 3, "CODEX_API_KEY or OPENAI_API_KEY"),
        ("true", ["--model=m"], 2, "named agent"),
        ("true", ["--strategy=rebase"], 2, "no strategy"),
        ("true", ["--strategy=head", "--branch=b"], 2, "only with the strategy branch"),
        ("true", ["--branch=a..b"], 2, "name of a branch"),
        ("true", ["--secret=UNSET_NAME"], 3, "UNSET_NAME is not set"),
        ("true", ["--prompt-file=missing"], 2, "missing"),
    ],
)
def test_bad_input_names_its_cause(repo, script, flags, status, words):
    assert words in repo.agent(script, *flags, status=status).error["message"]
    assert not repo.sessions()


def test_a_folder_must_be_a_repository_with_a_commit(repo):
    repo.path = repo.sandloop.write("plain/file", "").parent
    assert "not a git repository" in repo.agent("true", status=1).error["message"]
    repo.git("init", "-q")
    assert "no commit yet" in repo.agent("true", status=1).error["message"]
