"""Containers on the real engine: conformance, images as they come, and each option."""

import http.server
import json
import threading
import urllib.request

import engines
import pytest
from conftest import REPO, conformance_flags, sized, wait_until


def assert_conforms(on, mode, *flags):
    keys = ["--image", on.engine.busybox(), f"--set=sandbox.{mode}", *flags]
    done = on("provider", "check", on.engine.provider, *keys, status=None, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


def test_docker_conforms(docker, mode):
    assert_conforms(docker, mode)


@pytest.mark.release
def test_podman_conforms(podman):
    assert_conforms(podman, "exec=guest", *conformance_flags())


@pytest.mark.release
@pytest.mark.full
def test_podmans_own_exec_conforms_but_for_its_documented_limits(podman):
    # Left out: ending.background and files.write.
    groups = "output ending.exit ending.signal timeout stdin files.copy-in files.copy-out".split()
    assert_conforms(podman, "exec=engine", *[f"--only={group}" for group in groups])


@pytest.mark.published
def test_humaneval_passes_in_containers(docker, data):
    tasks = data / "humaneval/HumanEval.jsonl"
    rows = [json.loads(line) for line in tasks.read_text().splitlines()]
    samples = [{"task_id": row["task_id"], "completion": row["canonical_solution"]} for row in rows]
    docker.sandloop.write("samples.json", json.dumps(samples))
    flags = [*docker.flags(image=docker.engine.python()), "--set=timeout=60", "--json"]
    flags += ["--limit", sized(164, 20)]
    job = REPO / "examples/humaneval/job.yaml"
    done = docker("run", job, "--tasks", tasks, "--samples", "samples.json", *flags, timeout=900)
    assert json.loads(done.stdout)["passed"] == sized(164, 20)


def test_no_image_is_a_configuration_error(docker):
    done = docker("run", docker.job(1), *docker.flags(image=False), status=2)
    assert "E8002" in done.stderr
    assert "--image" in done.stderr


def test_image_defaults_are_those_of_docker_run(podman, mode):
    changes = ("USER nobody", "WORKDIR /etc")
    own = podman.engine.import_image("own-defaults", engines.add_busybox, changes=changes)
    script, keys = "echo $(id -u) $PWD $(stat -c %u .)", (mode, "options.image_defaults=true")
    assert podman.shell(script, *keys).stdout == "0 / 0\n"
    assert podman.shell(script, *keys, image=own).stdout == "65534 /etc 0\n"
    assert "true or false" in podman.shell(":", "options.image_defaults=1", status=125).stderr


def test_the_defaults_are_safe(docker, mode):
    script = "id -u; echo $HOME $PWD; ls /sys/class/net; grep -E 'CapEff|NoNew' /proc/self/status"
    assert docker.shell(script + "; grep -c localhost /etc/hosts", mode).stdout.split() == [
        *["1000", "/home/sandbox", "/workspace", "lo"],
        *["CapEff:", "0000000000000000", "NoNewPrivs:", "1", "2"],
    ]
    assert docker.shell("id -u; echo $HOME", mode, flags=["--root"]).stdout == "0\n/root\n"


@pytest.mark.whole_engine
def test_an_images_entrypoint_user_and_path_need_no_changes(docker, mode):
    changes = ('ENTRYPOINT ["/bin/false"]', "USER 1234", "ENV PATH=/own:/bin", "VOLUME /data")
    image = docker.engine.import_image("odd", engines.add_busybox, changes=changes)
    volumes = docker.engine.call("GET", "/volumes")["Volumes"] or []
    done = docker.shell('touch "$HOME/x" y && id -u && echo "$PATH"', mode, image=image)
    assert done.stdout == "1234\n/own:/bin\n"
    assert len(docker.engine.call("GET", "/volumes")["Volumes"] or []) <= len(volumes)


def test_an_image_needs_no_shell_with_the_guest(docker):
    image = docker.engine.import_image("bare", lambda tar: tar.add(engines.BUSYBOX, "cat"))
    docker.sandloop.write("file", "contents")
    flags = [*docker.flags(image=image), "--copy", "file:file"]
    assert docker("exec", *flags, "/cat", "file").stdout == "contents"
    done = docker("exec", *flags, "--set=sandbox.exec=engine", "/cat", "file", status=125)
    assert "/bin/sh" in done.stderr


@pytest.mark.parametrize("user", ["nobody", "4321:77"])
def test_the_sandboxs_user_owns_its_files(docker, mode, user):
    docker.sandloop.write("file", "")
    done = docker.shell("stat -c %u:%g . d d/f", mode, f"user={user}", flags=["--copy=file:d/f"])
    assert set(done.stdout.split()) == {"65534:65534" if user == "nobody" else user}


def test_a_group_is_found_by_name(docker, mode):
    assert docker.shell("id -g; stat -c %g .", mode, "user=7:nogroup").stdout == "65534\n" * 2
    docker.shell("true", mode, "user=7:nowhere", status=125)


def test_the_workdir_is_writable_above_a_mount_and_a_mount_keeps_its_owner(docker, mode):
    data = docker.sandloop.write("data/a", "").parent
    docker.shell("touch b ~/b", mode, 'mounts=["data:/workspace/d", "data:/home/sandbox/d"]')
    docker.shell("true", mode, 'mounts=["data:/workspace:rw"]')
    assert data.stat().st_uid == docker.sandloop.uid


def test_an_unknown_user_is_named(docker, mode):
    assert "stranger" in docker.shell("true", mode, "user=stranger", status=125).stderr


def test_limits_and_labels_reach_the_engine(docker):
    keys = ["memory=100M", "cpus=0.5", "processes=40", "runtime=runc", "metadata.team=a b"]
    with docker.hold(*keys):
        container = docker.inspect()
    host = container["HostConfig"]
    assert (host["Memory"], host["NanoCpus"], host["PidsLimit"]) == (100 << 20, 5e8, 42)
    assert (host["Runtime"], host["NetworkMode"], host["AutoRemove"]) == ("runc", "none", True)
    assert container["Config"]["Labels"]["team"] == "a b"


@pytest.mark.parametrize(
    ("key", "named"),
    [
        ("runtime=nowhere", "nowhere"),
        ("disk=1G", "disk"),
        ("cpus=4096", "cpus"),
        ("options.ports=80", "network: all"),
        ("options.colour=red", "colour"),
        ("options.mirror_logs=true", "exec: engine"),
        ("options.selinux_label=z", "shared or private"),
    ],
)
def test_what_cannot_be_enforced_is_refused(docker, key, named):
    assert named in docker("run", docker.job(1), *docker.flags(key), status=2).stderr


def test_podman_refuses_a_runtime_that_it_would_ignore(podman):
    assert "E3004" in podman.shell("true", "runtime=runc", status=125).stderr


@pytest.mark.parametrize("label", [[], ["options.selinux_label=shared"]])
def test_mounts_are_read_only_unless_asked(docker, label):
    docker.sandloop.write("in/a", "from the host")
    out = docker.sandloop.write("out/old", "").parent
    out.chmod(0o777)
    mounts = 'mounts=["in:/in", "out:/out:rw"]'
    docker.shell("cp /in/a /out/b && ! touch /in/b", mounts, *label, flags=["--root"])
    assert (out / "b").read_text() == "from the host"


def test_the_host_and_published_ports_are_reached_with_the_network_on(docker):
    bridge = docker.engine.call("GET", "/networks/bridge")["IPAM"]["Config"][0]
    script = "grep host.docker.internal /etc/hosts >hosts; echo served >index.html; httpd -p 8080"
    with docker.hold("network=all", "options.ports=8080", script=script) as process:
        (binding,) = docker.inspect()["NetworkSettings"]["Ports"]["8080/tcp"]
        assert binding["HostIp"] == "127.0.0.1"
        address = f"127.0.0.1:{binding['HostPort']}"
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert browser.open(f"http://{address}/").read() == b"served\n"
        name = browser.open(f"http://{address}/hosts").read().decode()
        assert name.split()[0].startswith(bridge["Subnet"].rsplit(".", 1)[0])
        assert address in process.communicate()[1].decode()


def test_a_listener_on_the_hosts_loopback_is_out_of_reach(docker):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = docker.shell(f"nc localhost {server.server_port}", status=1)
        server.shutdown()
    assert "refused" in done.stderr


def test_stdout_can_be_mirrored_into_the_logs(docker):
    with docker.hold("exec=engine", "options.mirror_logs=true", script="echo secret >&2"):
        path = f"/containers/{docker.inspect()['Id']}/logs"
        wait_until(lambda: docker.engine.request("GET", path, stdout=1)[1][8:] == b"up\n")


def test_an_existing_container_is_used_and_never_destroyed(docker):
    config = {"Image": docker.engine.busybox(), "Cmd": ["sleep", "600"], "WorkingDir": "/bin"}
    made = docker.engine.call("POST", "/containers/create", {**config, "NetworkDisabled": True})
    key = f"options.container={made['Id']}"
    assert "not running" in docker.shell("true", key, image=False, status=125).stderr

    docker.engine.call("POST", f"/containers/{made['Id']}/start")
    docker.shell("pwd >/mark", key, image=False)
    docker.shell("sleep 600", key, image=False, flags=["--timeout=0.5"], status=124)
    assert docker.shell("cat /mark", key, image=False).stdout == "/bin\n"
    assert "only user" in docker.shell("true", key, "memory=1G", image=False, status=125).stderr
    assert "E2009" in docker.shell("true", "options.container=ab12", image=False, status=125).stderr
    docker.engine.remove_containers()


def test_the_guest_can_be_copied_in(docker):
    assert docker.shell("echo ok", env={"SANDLOOP_GUEST_DELIVERY": "copy"}).stdout == "ok\n"
    assert not (docker.sandloop.folder / "cache").exists()


def test_the_time_to_live_is_enforced_inside(docker, mode):
    docker("run", docker.job(1, "sleep 600"), *docker.flags(mode, "ttl=3s"), status=1)
    assert [result["verdict"] for result in docker.results()] == ["error"]


def test_code_that_brings_its_guest_down_fails(docker):
    lower = "import resource as r, time; r.prlimit(1, r.RLIMIT_CPU, (0, 0)); time.sleep(0.1)"
    job = docker.job(1, f"python3 -c '{lower}'; yes", timeout=100)
    docker("run", job, *docker.flags("user=root", image=docker.engine.python()))
    assert [(r["verdict"], r["reason"]) for r in docker.results()] == [("failed", "crashed")]


def test_a_container_that_is_removed_from_outside_is_an_error(docker, mode):
    with docker.hold(mode) as process:
        docker.engine.remove_containers()
        assert process.wait() == 125
        assert b"E3005" in process.stderr.read()


def test_a_timeout_ends_a_flood_that_has_taken_every_process(docker, mode):
    flood = "while :; do (sleep 600 &) 2>/dev/null; done & exec sleep 600"
    docker.shell(flood, mode, "processes=20", flags=["--timeout=2"], status=124)
