"""container_peers.py PEER WORKLOAD IMAGE COUNT JOBS: the peers' side of containers.py.

It prints what container_work.c does. Each peer uses its lowest-level calls over one client, skips
the engine's network set-up and log, sends all files in one archive, and removes by force.
"""

import asyncio
import io
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import aiodocker
import docker  # type: ignore[import-untyped]
from aiodocker.containers import DockerContainer

NAMES = [f"/tmp/file{step}" for step in range(20)]


def config(image: str) -> dict[str, Any]:
    """With the limits that sandloop sets by default."""
    limits = {"Memory": 2 << 30, "MemorySwap": 2 << 30, "PidsLimit": 512}
    host = {"NetworkMode": "none", "LogConfig": {"Type": "none"}, "CapDrop": ["ALL"], **limits}
    return {"Image": image, "Cmd": ["sleep", "3600"], "NetworkDisabled": True, "HostConfig": host}


def all_files() -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in NAMES:
            entry = tarfile.TarInfo(name[1:])
            entry.size = len(name)
            tar.addfile(entry, io.BytesIO(name.encode()))
    return archive.getvalue()


def only_file(tar: tarfile.TarFile) -> bytes:
    contents = tar.extractfile(tar.getmembers()[0])
    return contents.read() if contents else b""


def with_docker_py(workload: str, image: str, count: int, jobs: int) -> tuple[float, int]:
    api = docker.from_env(max_pool_size=max(jobs, 10)).api

    def create() -> str:
        container: str = api.create_container_from_config(config(image))["Id"]
        api.start(container)
        return container

    def prints(container: str, argv: list[str], expected: str) -> bool:
        call = api.exec_create(container, argv)
        return bool(
            api.exec_start(call) == expected.encode() and api.exec_inspect(call)["ExitCode"] == 0
        )

    def sandbox(_: int) -> bool:
        container, right = create(), True
        if workload == "attempt":
            api.put_archive(container, "/", all_files())
            right = all(prints(container, ["cat", name], name) for name in NAMES)
            archive = io.BytesIO(b"".join(api.get_archive(container, NAMES[0])[0]))
            with tarfile.open(fileobj=archive) as tar:
                right &= only_file(tar) == NAMES[0].encode()
        api.remove_container(container, force=True)
        return right

    spare, start = create(), time.perf_counter()
    if workload == "command":
        right = sum(prints(spare, ["echo", "ok"], "ok\n") for _ in range(count))
    else:
        with ThreadPoolExecutor(jobs) as workers:
            right = sum(workers.map(sandbox, range(count)))
    seconds = time.perf_counter() - start
    api.remove_container(spare, force=True)
    return seconds, right


async def with_aiodocker(workload: str, image: str, count: int, jobs: int) -> tuple[float, int]:
    client, slots = aiodocker.Docker(), asyncio.Semaphore(jobs)

    async def create() -> DockerContainer:
        container = await client.containers.create(config(image))
        await container.start()
        return container

    async def prints(container: DockerContainer, argv: list[str], expected: str) -> bool:
        call, output = await container.exec(argv), b""
        async with call.start() as stream:
            while message := await stream.read_out():
                output += message.data
        return output == expected.encode() and (await call.inspect())["ExitCode"] == 0

    async def sandbox() -> bool:
        async with slots:
            container, right = await create(), True
            if workload == "attempt":
                await container.put_archive("/", all_files())  # type: ignore[no-untyped-call]
                right = all([await prints(container, ["cat", name], name) for name in NAMES])
                right &= only_file(await container.get_archive(NAMES[0])) == NAMES[0].encode()
            await container.delete(force=True)
            return right

    spare, start = await create(), time.perf_counter()
    if workload == "command":
        right = sum([await prints(spare, ["echo", "ok"], "ok\n") for _ in range(count)])
    else:
        right = sum(await asyncio.gather(*(sandbox() for _ in range(count))))
    seconds = time.perf_counter() - start
    await spare.delete(force=True)
    await client.close()
    return seconds, right


if __name__ == "__main__":
    work = sys.argv[2], sys.argv[3], int(sys.argv[4]), int(sys.argv[5])
    print(
        *(
            asyncio.run(with_aiodocker(*work))
            if sys.argv[1] == "aiodocker"
            else with_docker_py(*work)
        )
    )
