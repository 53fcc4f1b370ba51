"""What can be checked here of the platforms that the docs name."""

import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from release.scene import unpack

PINS = (Path(__file__).parents[2] / "constraints.txt").read_text().splitlines()


@pytest.mark.parametrize("python", ["3.11.0", "3.13.0"])
@pytest.mark.parametrize(
    ("machine", "last_wheels"),
    [("arm64", {"faiss-cpu": "1.15.1"}), ("x86_64", {"faiss-cpu": "1.13.2", "numba": "0.62.1"})],
)
def test_macos_14_gets_releases_that_have_wheels(python, machine, last_wheels):
    mac = {"sys_platform": "darwin", "platform_machine": machine, "python_full_version": python}
    pins = [pin for pin in map(Requirement, PINS) if not pin.marker or pin.marker.evaluate(mac)]
    for name, last in last_wheels.items():
        ((pinned,),) = (pin.specifier for pin in pins if pin.name == name)
        assert Version(pinned.version) <= Version(last)


def test_ctrl_c_stops_a_server_without_waking_it(tmp_path):
    """As on Windows, `interrupt_main` notes the signal but ends no wait."""
    script = """
import _thread, sys, threading
from covec.cli.main import main
threading.Thread(target=lambda: (input(), _thread.interrupt_main()), daemon=True).start()
main(["serve", sys.argv[1], "--port=0"])
"""
    command = [sys.executable, "-c", script, unpack("imported", tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline().startswith(b"grpc://")
            server.communicate(b"\n", timeout=60)
            assert server.returncode == 0
        finally:
            server.kill()
