"""The tutorial's commands run, in order, and print what it shows."""

import contextlib
import doctest
import json
import re
import shlex
import subprocess
from pathlib import Path

from over_http import fetch

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def steps():
    """Each command with the lines that are shown under it, and each Python session."""
    blocks = re.findall(r"^```(console|pycon)\n(.*?)^```", TUTORIAL.read_text("utf-8"), re.S | re.M)
    for language, block in blocks:
        if language == "pycon":
            yield block, []
        else:
            for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                command, *shown = step.splitlines()
                yield command, [line for line in shown if line != "..."]


def comparable(lines):
    """Without the ids that are drawn at random, or the scores, which vary by processor."""
    varying = r"\b[0-9a-f]{12}\b|\b\d+\.\d+|(?<=objective )\d+|(?<=:)\d{4,5}$"
    return {" ".join(re.sub(varying, "#", line).split()) for line in lines}


def test_the_tutorial_runs_as_shown(tmp_path, monkeypatch, covec, covec_command):
    monkeypatch.chdir(tmp_path)
    addresses = {}  # the tutorial's, and those of the test's server
    with contextlib.ExitStack() as stack:
        for step, shown in steps():
            for documented, actual in addresses.items():
                step = step.replace(documented, actual)
            if step.startswith(">>>"):
                session = doctest.DocTestParser().get_doctest(step, {}, "tutorial", None, 0)
                assert not doctest.DocTestRunner().run(session).failed
                continue
            program, *arguments = shlex.split(step)
            if program == "curl":
                _, url, _, body = arguments
                printed = [json.dumps(fetch(url, body.encode()).json, separators=",:")]
            elif arguments[-1] == "&":
                command = [*covec_command, *arguments[:-1], "--port=0", "--http-port=0"]
                server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
                stack.enter_context(server)
                stack.callback(server.kill)
                printed = [server.stdout.readline().strip() for _ in shown]
                addresses = dict(zip(shown, printed, strict=True))
            else:
                result = covec(*arguments)
                assert result.returncode == 0, result.stderr
                printed = (result.stderr + result.stdout).splitlines()
            assert comparable(shown) <= comparable(printed), "\n".join([step, *printed])
    assert addresses  # so the page was found and read to the end


def test_sample_data_overwrites_nothing(tmp_path, covec):
    (tmp_path / "events.csv").write_text("mine")
    refused = covec("demo", "--write-data", tmp_path)
    assert (refused.returncode, "is not an empty folder" in refused.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
