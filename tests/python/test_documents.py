"""The examples, and the code in the docs."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if BLOCK.search(page.read_text())
]


@pytest.fixture(params=["", "2"], ids=["this_machine", "simulated_gpus"])
def _machine(request, monkeypatch):
    monkeypatch.setenv("YOKE_SIM_GPUS", request.param)
    if not request.param and importlib.util.find_spec("cupy") is None:
        monkeypatch.setenv("YOKE_GPUS", "0")


@pytest.mark.usefixtures("_machine")
@pytest.mark.parametrize(
    "command", ["vector_scal", "cholesky 200 48 2", "heat 33 16 9", "simpson 500"]
)
def test_an_example_checks_its_result(command):
    name, *arguments = command.split()
    program = ROOT / "examples" / "python" / f"{name}.py"
    output = subprocess.check_output([sys.executable, program, *arguments], text=True, timeout=200)
    assert output.endswith("result: correct\n")


@pytest.mark.usefixtures("_machine")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_code_prints_what_the_page_says(run_script, page):
    blocks = BLOCK.findall(page.read_text())
    done = run_script("\n".join(code for code, _ in blocks))
    assert done.stdout == "".join(output for _, output in blocks)
    assert done.stderr == ""
