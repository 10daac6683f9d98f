"""`sandloop bench`, on the providers that need no service."""

import json
import signal

import pytest

PHASES = ["create", "first_command", "first_result", "destroy"]


def test_providers_and_jobs_are_measured_in_every_mode(sandloop):
    flags = ["--provider", "local, HOST", "--provider", "local", "-j", "2,3", "--interval", "20ms"]
    report = json.loads(sandloop("bench", *flags, "--count", 4, "--json").stdout)
    assert (report["format"], report["interrupted"]) == (1, False)
    assert [provider["name"] for provider in report["providers"]] == ["local", "host"]
    assert list(report["providers"][0]["warm_up_us"]) == PHASES
    assert [(s["mode"], s["provider"], s["jobs"]) for s in report["series"]] == [
        (mode, provider, jobs)
        for mode in ("sequential", "staggered", "burst")
        for provider in ("local", "host")
        for jobs in ([1] if mode == "sequential" else [2, 3])
    ]
    for series in report["series"]:
        assert (series["planned"], series["succeeded"], series["failed"]) == (4, 4, 0)
        assert series["per_second"] == pytest.approx(4e6 / series["elapsed_us"])
        assert sum(row["count"] for row in series["histogram"]) == 4
        assert list(series["phases_us"]) == PHASES
        for times in series["phases_us"].values():
            assert 0 < times["p50"] <= times["p95"] <= times["p99"] <= times["max"]
        assert series["phases_us"]["create"]["max"] < series["phases_us"]["first_result"]["max"]
        assert series["errors"]["rate_limit"] == {"retried": 0, "failed": 0}


def test_staggered_starts_keep_their_interval(sandloop):
    flags = ["--provider", "host", "--mode", "staggered", "--interval", "150ms", "-j", 3]
    (series,) = json.loads(sandloop("bench", *flags, "-n", 3, "--json").stdout)["series"]
    assert series["interval_ms"] == 150
    assert series["elapsed_us"] >= 295_000


def test_the_tables_fit_a_terminal(sandloop):
    flags = ["--provider", "host,local", "--jobs", "1,2,3", "--mode", "Burst,sequential"]
    lines = sandloop("bench", *flags, "--count", 2).stdout.splitlines()
    assert max(map(len, lines)) < 80
    assert lines[0].startswith("host: opened in ")
    assert [line.split()[1:] for line in lines if line.startswith("jobs")] == [
        ["1", "1"],
        ["1", "2", "3", "1", "2"],
        ["3"],
    ]
    assert lines.count("first result in") == 3
    assert any("#" in line for line in lines)


def test_the_provider_can_come_from_set(sandloop):
    done = sandloop("bench", "--set", "sandbox.provider=host", "-n", 1, "--mode", "burst")
    assert done.stdout.startswith("host: ")


def test_an_interrupt_cleans_up_and_reports(sandloop):
    flags = ["--provider", "host", "--mode", "sequential,staggered", "--interval", "1h", "-n", 3]
    with sandloop.start("bench", *flags, "--json", env={"TMPDIR": sandloop.folder}) as process:
        try:
            assert any(b"staggered" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            out, _ = process.communicate(timeout=120)
        finally:
            process.kill()
    report = json.loads(out)
    assert (process.returncode, report["interrupted"]) == (130, True)
    whole, cut = report["series"]
    assert (whole["succeeded"], cut["failed"]) == (3, 0)
    assert cut["succeeded"] <= 1
    assert list(sandloop.folder.iterdir()) == []


def test_a_failed_warm_up_ends_it(sandloop):
    missing = {"TMPDIR": sandloop.folder / "missing"}
    done = sandloop("bench", "--provider", "host", env=missing, status=1)
    assert done.stdout == ""
    assert "host, warm-up: create a sandbox" in done.stderr


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--count", "0"], "--count"),
        (["--count", "1000001"], "from 1 to 1000000"),
        (["--jobs", "2,0"], "--jobs"),
        (["--jobs", "2,"], "empty item"),
        (["--jobs", ",".join("1" * 33)], "32 values"),
        (["--mode", "fast"], "no mode `fast`"),
        (["--interval", "none"], "an hour at most"),
        (["--mode", "burst", "--interval", "1s"], "needs the staggered mode"),
        (["--mode", "sequential", "--jobs", "2"], "--jobs needs"),
        (["--provider", "host,local", "--image", "busybox"], "E3004"),
        (["--provider", "host", "--set", "sandbox.memory=1G"], "E3004"),
    ],
)
def test_what_cannot_be_honoured_is_refused(sandloop, flags, complaint):
    done = sandloop("bench", *flags, status=2)
    assert done.stdout == ""
    assert complaint in done.stderr
