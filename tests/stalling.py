"""Holds a job in another process at a stage, so that a test can kill or cancel it exactly there.

A worker takes this file as `--preload`, and `python stalling.py ARGUMENTS` is `covec ARGUMENTS`.
"""

import time
from pathlib import Path

from covec.train.cluster.progress import Progress


def _markers(store):
    return Path(f"{store}.stall"), Path(f"{store}.stalled")


def stall_in(store, stage):
    """Hold the store's job once it has finished a task of this stage. None lets it go."""
    wanted, reached = _markers(store)
    reached.unlink(missing_ok=True)
    wanted.write_text(stage or "")


def has_stalled(store):
    return _markers(store)[1].exists()


def dask_setup(_=None):
    def advance(progress, advance=Progress.advance):
        advance(progress)
        store, status = progress.lease.store, progress.status
        wanted, reached = _markers(store)

        def is_wanted():
            return wanted.exists() and wanted.read_text() == status.stage

        # In the sweeps, it first goes far enough to leave a checkpoint after a whole sweep.
        checkpoints = store.numbers(f"scratch/{status.id}/checkpoints")
        if is_wanted() and (status.stage != "sweeps" or len(checkpoints) > 2):
            reached.touch()
            while is_wanted():
                progress.confirm()  # which raises if the job is cancelled
                time.sleep(0.02)

    Progress.advance = advance


if __name__ == "__main__":
    from covec.cli.main import main

    dask_setup()
    main()
