"""An output appears whole or not at all, and leaves nothing beside it."""

import signal
import subprocess
import sys

import pytest

from covec.io.output import whole_file

WRITER = """
import sys
from covec.io.output import whole_file, whole_folder
with {}:
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("opening", ["whole_file('out')", "whole_folder('out', [])"])
def test_sigterm_leaves_no_partial_output(tmp_path, opening):
    command = [sys.executable, "-c", WRITER.format(opening)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
        writer.terminate()
        assert writer.wait() == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_the_programs_signal_handler_stays(tmp_path):
    for handler in (signal.SIG_DFL, print):
        previous = signal.signal(signal.SIGTERM, handler)
        with whole_file(tmp_path / "out"):
            assert (signal.getsignal(signal.SIGTERM) == handler) == (handler is print)
        assert signal.signal(signal.SIGTERM, previous) == handler
