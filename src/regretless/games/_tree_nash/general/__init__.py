"""Methods for trees that need not be zero-sum. All of them solve subgames first."""

from regretless.games._tree_nash.general.backward_induction import (
    backward_induction,
    backward_induction_suits,
)
from regretless.games._tree_nash.general.lemke import lemke, lemke_suits
from regretless.games._tree_nash.general.logit import logit, logit_suits
from regretless.games._tree_nash.general.newton import newton, newton_suits
from regretless.games._tree_nash.general.reduced_table import reduced_table, reduced_table_suits

__all__ = [
    "backward_induction",
    "backward_induction_suits",
    "lemke",
    "lemke_suits",
    "logit",
    "logit_suits",
    "newton",
    "newton_suits",
    "reduced_table",
    "reduced_table_suits",
]
