"""Well-known games, ready to solve."""

from regretless.games._trees.builtin.dice import liars_dice
from regretless.games._trees.builtin.kuhn import kuhn_poker
from regretless.games._trees.builtin.leduc import leduc_poker

__all__ = ["kuhn_poker", "leduc_poker", "liars_dice"]
