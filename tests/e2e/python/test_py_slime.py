"""The class for slime, used as slime's coding-agent example uses its own."""

import asyncio
import inspect

import engines
import pytest
import sandloop as package
from fault_proxy import Fault, Rule
from py_support import on_asyncio, tools_image, use_engine
from sandloop.slime import SlimeSandbox

pytestmark = on_asyncio

COMMIT = "git init -q && git add . && git -c user.name=n -c user.email=e commit -qm start"
ADD_USER = (
    "useradd -m -s /bin/bash agent && chown -R agent:agent /repo"
    " && git config --system --add safe.directory '*'"
)
AGENT = """
cd /repo
until test -e /tmp/go; do sleep 0.05; done
sed -i 's/-/+/' add.sh
echo "by $(id -un) for $MODEL" > NOTES
echo $? > /tmp/done
"""


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("sandloop.slime._LONGEST_PAUSE_SECONDS", 0)


def add_repository(tar):
    engines.add_entry(tar, "repo/add.sh", "echo $(($1 - $2))\n")


async def prepare(box):
    await box.exec(f"cd /repo && {COMMIT} && {ADD_USER}", check=True)


async def reward(image, diff):
    async with SlimeSandbox(image) as box:
        await prepare(box)
        await box.write_file("/workspace/patch", diff, user="agent")
        test = "cd /repo && git apply /workspace/patch && test $(sh add.sh 2 3) = 5"
        return float((await box.exec(test, user="agent"))[0] == 0)


async def test_a_rollout_on_docker(docker, monkeypatch, tmp_path):
    use_engine(docker, monkeypatch)
    image = tools_image(docker, add_repository, name="repository")
    (tmp_path / "agent.sh").write_text(AGENT)

    async with SlimeSandbox(image) as box:
        assert box.sandbox_id == docker.engine.containers()[0]["Id"]
        await prepare(box)
        await box.write_file("/opt/agent.sh", tmp_path / "agent.sh")
        start = "setsid bash /opt/agent.sh < /dev/null > /tmp/log 2>&1 &"
        await box.exec(start, user="agent", env={"MODEL": "m"}, check=True, idempotent=False)

        with pytest.raises(TimeoutError):  # which must spare the agent
            await box.exec("sleep 600", user="agent", timeout=1)
        assert await box.read_file("/tmp/done") == ""
        assert (await box.exec("echo x > /opt/agent.sh", user="agent"))[0] == 1
        await box.write_file("/tmp/go", b"")
        while await box.read_file("/tmp/done", user="agent") != "0\n":
            await asyncio.sleep(0.05)
        _, diff, _ = await box.exec("cd /repo && git add -N . && git diff", user="agent")

    assert "+by agent for m" in diff
    assert await asyncio.gather(reward(image, diff), reward(image, "no diff")) == [1, 0]


async def test_root_writes_and_reads_files_for_other_users(podman, monkeypatch, tmp_path):
    use_engine(podman, monkeypatch)
    (tmp_path / "private").touch(0o600)
    async with SlimeSandbox(tools_image(podman), provider="podman", network="none") as box:
        await box.exec("useradd agent && echo hidden > /secret && chmod 600 /secret", check=True)
        await box.write_file("/etc/a b/-c/text", "one", user="agent")
        await box.write_file("/etc/copy", tmp_path / "private", user="agent")
        owners = await box.exec("stat -c %U /etc /etc/copy '/etc/a b' /etc/a*/-c /etc/a*/-c/text")
        assert owners[1].split() == ["root", *["agent"] * 4]
        assert await box.read_file("/secret", user="agent") == "hidden\n"
        with pytest.raises(package.CommandFailedError):
            await box.write_file("/etc/other", "", user="absent")


async def test_a_missing_user_is_the_set_ups_fault_and_a_removed_bash_the_agents(
    podman, monkeypatch
):
    use_engine(podman, monkeypatch)
    async with SlimeSandbox(tools_image(podman), provider="podman", network="none") as box:
        with pytest.raises(package.CommandFailedError, match="agent"):
            await box.exec("true", user="agent")
        await box.exec("rm /bin/bash", check=True)
        assert (await box.exec("git diff"))[0] == 127


async def test_only_an_idempotent_command_is_sent_again(docker, monkeypatch):
    async with docker.proxy() as proxy:
        use_engine(docker, monkeypatch)
        async with SlimeSandbox(tools_image(docker), exec="engine", rpc_retries=3) as box:

            async def sends(faults, **options):
                rule = Rule(Fault.RESET_BEFORE, method="POST", path="/exec/.*/start", times=faults)
                proxy.rules[:] = [rule]
                return await box.exec("echo ran | tee -a /tmp/runs", **options)

            assert await sends(1) == (0, "ran\n", "")
            with pytest.raises(package.SandloopError):
                await sends(1, idempotent=False)
            assert await box.read_file("/tmp/runs") == "ran\n"


@pytest.mark.parametrize(
    ("variables", "metadata", "lifetime"),
    [
        (
            {"SLIME_AGENT_SANDBOX_IMAGE_METADATA_KEY": "gate.way/image"},
            {"gate.way/image": "repo:1", "gate.way/size": "md"},
            3600,
        ),
        (
            {
                "SLIME_AGENT_SANDBOX_IMAGE_METADATA_KEY": " ",
                "SWE_SANDBOX_IMAGE_METADATA_KEY": "image",
                "SLIME_AGENT_E2B_SANDBOX_SIZE": "xl",
                "SWE_E2B_SANDBOX_SIZE": "sm",
                "SWE_SANDBOX_LIFETIME_SEC": "900",
            },
            {"image": "repo:1", "size": "xl"},
            900,
        ),
    ],
)
async def test_a_gateway_gets_the_image_as_metadata(
    standin, monkeypatch, variables, metadata, lifetime
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    async with SlimeSandbox("repo:1") as box:
        [sandbox] = standin.alive()
        assert (box.sandbox_id, box.timeout) == (sandbox.id, lifetime)
        assert metadata.items() <= sandbox.metadata.items()
    assert not standin.alive()


async def test_results_and_failures():
    async with SlimeSandbox("", provider="local") as box:
        assert await box.exec("[[ a ]] && echo out; echo err >&2; exit 3") == (3, "out\n", "err\n")
        assert (await box.exec("kill -TERM $$"))[0] == 143
        assert len((await box.exec("head -c 3000000 /dev/zero"))[1]) == 3_000_000
        with pytest.raises(RuntimeError):
            await box.exec("false", check=True)


async def test_a_lost_sandbox_is_not_an_empty_file(standin, monkeypatch):
    monkeypatch.setenv("SANDLOOP_RETRY_DELAY", "10ms")
    monkeypatch.setenv("SWE_RPC_RETRIES", "2")
    async with SlimeSandbox("repo:1", image_metadata_key="image") as box:
        assert (box.rpc_retries, await box.read_file("/missing")) == (2, "")
        standin.perform(standin.fleet.kill(standin.sandboxes[0]))
        with pytest.raises(package.SandboxLostError):
            await box.read_file("/missing")


async def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("SLIME_AGENT_SANDBOX_LIFETIME_SEC", "1h")
    with pytest.raises(ValueError, match="SLIME_AGENT_SANDBOX_LIFETIME_SEC"):
        SlimeSandbox("image")


async def test_the_methods_have_the_protocols_parameters():
    def parameters(method):
        found = inspect.signature(getattr(SlimeSandbox("image"), method)).parameters.values()
        return [
            each.name if each.default is each.empty else (each.name, each.default) for each in found
        ]

    root = ("user", "root")
    others = [("env", None), ("timeout", 120), ("check", False), ("idempotent", True)]
    assert parameters("exec") == ["cmd", root, *others]
    assert parameters("write_file") == ["sandbox_path", "content", root]
    assert parameters("read_file") == ["sandbox_path", root]
