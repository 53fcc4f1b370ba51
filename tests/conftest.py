import logging
import math
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COVEC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("COVEC_RETRY_SECONDS", "0")
        # What a refused job leaves must not depend on how long this machine took to refuse it.
        if "covec.train" in sys.modules:  # which is slow to import for tests that do not train
            patch.setattr("covec.train.job.launch._WORTH_KEEPING_SECONDS", math.inf)
        yield


@pytest.fixture(autouse=True)
def library_logging(caplog):
    """Undo what an earlier command or a local cluster did to the log, so that `caplog` sees it."""
    log = logging.getLogger("covec")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)
    caplog.handler.setLevel(logging.NOTSET)


@pytest.fixture
def covec(capsys):
    """Run a command in this process. Gives `.returncode`, `.stdout` and `.stderr`."""
    from covec.cli.main import main

    def run(*arguments):
        arguments = [str(argument) for argument in arguments]
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main(arguments)
        return subprocess.CompletedProcess(arguments, exit_.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def covec_command():
    """The start of a command line that runs covec as a process of its own."""
    return [sys.executable, "-m", "covec.cli"]
