"""The shortcuts that a fit takes, as its version records them. `train.solver.schedule` chooses."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The defaults take no shortcut."""

    # The head start: the commonest words are first fitted to each other, on a sample of cells.
    head_words: int = 0
    head_halves: int = 0  # half-sweeps
    head_row_cells: int = 0  # a row with no more cells stays whole

    # Sampling: a row's curvature comes from some of its cells. Its gradient is always exact.
    curvature_row_cells: int = 0  # as `head_row_cells`; 0 for no sampling
    curvature_cells_without_unseen: int = 0  # the fewest, where unseen cells weigh nothing

    precision: str = "float32"  # of the fixed factor; or "bfloat16"
    guesses_preconditioner: bool = False  # the first one, from row sums and not from the cells
    contexts_first: bool = False  # the order of the sides in a sweep

    # Conjugate gradients on each row.
    first_steps: int  # in the first sweep
    steps: int
    step_tolerance: float = 0.0  # they stop at a step that adds less than this share of the gain
    relaxation: float = 1.0  # the multiple of its move that a row takes, after the first sweep

    # An update solves a word once its counts have changed by about this share; 0 solves all.
    staleness: float = 0.0

    least_sweeps: int = 1
    tolerance: float = 0.0  # as `--tolerance`

    def side(self, half: int) -> int:
        """What this half-sweep solves: 0 for words and 1 for contexts."""
        return (half + self.contexts_first) % 2

    def steps_and_relaxation(self, half: int) -> tuple[int, float]:
        return (self.first_steps, 1.0) if half < 2 else (self.steps, self.relaxation)

    def of_head(self) -> "Schedule":
        """That of the head's own fit, which starts at random."""
        return replace(self, first_steps=1)

    @property
    def objective_kind(self) -> str:
        """Whether the objective is over all cells, over all but estimated, or over some rows."""
        if self.staleness:
            return "partial"
        return "estimated" if self.curvature_row_cells or self.precision != "float32" else "exact"
