"""Answers to a game, from this program or any other."""

import re
from functools import partial

from regretless._io.options import require_choice
from regretless._io.reading import read_table
from regretless._io.source import PathName, Source, open_source
from regretless._io.spelling import MARKS
from regretless.games._formats.answer_json import Profile, json_answers
from regretless.games._formats.answer_tables import table_answers, tree_table_answers
from regretless.games._formats.placing import Answer, Roster
from regretless.games._formats.tree_json import TreeProfile
from regretless.games._formats.tree_roster import TreeRoster
from regretless.games._strategic import StrategicGame
from regretless.games._trees.game import ExtensiveGame

_HEADER = re.compile(r'(?:info|information)[ _]?(?:set|state)"? *([,;\t]) *"?action', re.IGNORECASE)


def read_answer(
    path: PathName,
    game: StrategicGame | ExtensiveGame,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
) -> list[Answer]:
    """Read one or more strategy profiles from JSON, a table or Gambit's output."""
    require_choice("decimal", decimal, MARKS)
    source = open_source(path)
    is_json = source.suffix == ".json" or source.opening.startswith(("{", "["))
    if isinstance(game, ExtensiveGame):
        tree = TreeRoster(game._tree.decisions)
        if is_json:
            return json_answers(source, partial(TreeProfile, tree))
        table = read_table(source, sheet=sheet, delimiter=_delimiter(source))
        return tree_table_answers(table, tree, decimal)
    roster = Roster(game._player_names, game._action_names)
    if is_json:
        return json_answers(source, partial(Profile, roster))
    return table_answers(read_table(source, sheet=sheet), roster, decimal)


def _delimiter(source: Source) -> str | None:
    """Trust the header: names of information sets can span lines and hold any separator."""
    header = _HEADER.search(source.opening)
    return header[1] if header else None
