"""Run the compiled loop, on several cores if the tree is large."""

from itertools import pairwise

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.parallel import in_threads
from regretless.games._tree_nash import sweeps
from regretless.games._tree_nash.layout import THREADED_TERMS, lay_out
from regretless.games._tree_nash.sequence_form import sequence_form
from regretless.games._trees.tree import Tree

# Fixed, so that sums are taken in the same order whatever the number of cores.
_PARTS = 4
_WORK_BETWEEN_OFFERS = 1e8
# A check costs about 25 units of work a node, and should take the smaller part of the time.
_WORK_PER_NODE_BETWEEN_OFFERS = 100


class Iteration:
    """The state of an iterative method. It starts from even play."""

    def __init__(self, tree: Tree) -> None:
        form = sequence_form(tree)
        self.arrays, self._place = lay_out(form)
        self._threaded = form.chance.size >= THREADED_TERMS
        even = tree.decisions.normalised(np.ones(form.empty))
        strategy, plan = np.empty((2, form.empty + 1))
        strategy[self._place], plan[self._place] = np.append(even, 1.0), form.plan(even)
        widest = int(self.arrays.blocks[:, 2].max(initial=0))
        self.state = sweeps.State(
            strategy=strategy,
            plan=plan,
            answer=plan.copy(),
            memory=np.zeros(plan.size),
            magnet=np.zeros(plan.size),
            values=np.zeros(plan.size),
            predicted=np.zeros(plan.size),
            scratch=np.zeros((3, widest)),
            temperatures=np.zeros(len(tree.payoffs)),
            counts=np.zeros(4, np.int64),
            sums=np.zeros(2),
        )
        self._offered = self._shown = 0
        self._spacing = max(_WORK_BETWEEN_OFFERS, _WORK_PER_NODE_BETWEEN_OFFERS * tree.infoset.size)

    @property
    def count(self) -> int:
        """The number of iterations so far."""
        return int(self.state.counts[sweeps.ITERATION])

    def advance(self, rule: sweeps.Rule, iterations: int) -> float:
        """Iterate, and return the answer's total regret with each payoff range counted as 1."""
        state = self.state
        state.counts[sweeps.NEXT_MEASURE] = self.count + iterations
        while (status := sweeps.sweep(self.arrays, rule, state, self._threaded)) != sweeps.MEASURED:
            if status == sweeps.NEEDS_VALUES:
                self._share_out_values()
        return float(state.sums[sweeps.GAP])

    def _share_out_values(self) -> None:
        state, arrays = self.state, self.arrays
        measuring, player = divmod(int(state.counts[sweeps.TURN]), arrays.rows.shape[0])
        plan, rows = state.answer if measuring else state.plan, arrays.rows[player, :-1]
        cuts = np.searchsorted(rows, np.linspace(rows[0], rows[-1], _PARTS + 1).astype(np.uint64))

        def part(span: tuple[int, int]) -> Floats:
            values = np.zeros(plan.size)
            sweeps.add_values(arrays, player, *span, plan, values)
            return values

        np.sum(in_threads(part, pairwise(cuts.tolist())), axis=0, out=state.values)
        state.counts[sweeps.HAS_VALUES] = 1

    def worth_offering(self, watched: bool) -> bool:
        """Whether enough has happened since the last time to have the answer checked."""
        work = (self.count - self._offered) * (self.arrays.value.size + 10 * self.state.plan.size)
        if self.count > 1.25 * self._offered and work > self._spacing:
            self._offered = self.count
        elif not watched or self.count <= 1.25 * self._shown:
            return False
        self._shown = self.count
        return True

    def answer(self) -> Floats:
        """Return the answer's plan in the order of the tree's moves."""
        return self.by_move(self.state.answer)

    def by_move(self, per_sequence: Floats) -> Floats:
        """Return a copy in the order of the tree's moves."""
        return per_sequence[self._place[:-1]]
