"""Every Python example of the manual runs, and prints what its comments say."""

import re
import shutil

import pytest
from conftest import REPO
from doc_blocks import blocks
from py_support import run_python, tools_image, use_engine

EXAMPLES = blocks(
    "README.md", "docs/python.md", "docs/inspect.md", "docs/slime.md", language="python"
)
IMAGE = "python:3.12"


@pytest.mark.parametrize("block", EXAMPLES, ids=str)
def test_an_example_runs(block, request, monkeypatch, tmp_path):
    source = block.text
    shutil.copytree(REPO / "examples", tmp_path / "examples")
    if IMAGE in source:
        docker = request.getfixturevalue("docker")
        use_engine(docker, monkeypatch)
        source = source.replace(IMAGE, tools_image(docker))
    printed = run_python(source, cwd=tmp_path).strip().splitlines()
    assert printed == re.findall(r"print\(.*\)  # (.*)", source)
