"""A job's work, in the units that have a cost."""

from dataclasses import dataclass

from covec.contract.errors import BadInputError
from covec.settings.training import Fitting
from covec.store.schedule import Schedule
from covec.train.cluster.memory import Budget
from covec.train.forecast.growth import Growth, Size
from covec.train.request import Request
from covec.train.solver.schedule import CountStatistics, schedule_for


@dataclass(frozen=True)
class Workload:
    request: Request
    size: Size
    runs: int = 1  # one is the finished counts, and needs no merge
    run_cells: int = 0  # of all that are merged

    @property
    def matrices(self) -> int:
        return 1 if self.request.counting.is_symmetric else 2

    @property
    def factors(self) -> int:
        """How many vectors a word has while it is fitted."""
        return 2 + self.request.counting.is_sided

    @property
    def dim(self) -> int:
        return self.request.fitting.dim if self.request.fitting else 0

    @property
    def schedule(self) -> Schedule:
        _, words, cells, pairs = self.size
        counts = CountStatistics(
            words=words, cells=cells, total=pairs, counting=self.request.counting
        )
        return schedule_for(self.request.fitting or Fitting(), counts)

    @property
    def is_spelled(self) -> bool:
        request = self.request
        if request.fitting and request.fitting.subwords is None and request.chooses_blend:
            return request.counting.kind == "text" and request.tokenizer.makes_words
        return bool(request.fitting and request.fitting.subwords)


def workload_of(request: Request, growth: Growth, tokens: int, budget: Budget | None) -> Workload:
    """Without a budget, or with too small a one, as if the counts took one run."""
    size = growth.size(tokens)
    try:
        runs = -(-tokens // budget.counting_tokens(size.words)) if budget else 1
    except BadInputError:
        runs = 1
    run_cells = runs * growth.part(tokens // runs, tokens).cells if runs > 1 else 0
    return Workload(request, size, runs, run_cells)
