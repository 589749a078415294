"""Answers to a game, from this program or any other."""

from regretless._tables.options import require_choice
from regretless._tables.reading import read_table
from regretless._tables.source import PathName, open_source
from regretless._tables.spelling import MARKS
from regretless.games._formats.answer_json import json_answers
from regretless.games._formats.answer_tables import table_answers
from regretless.games._formats.placing import Answer, Roster
from regretless.games._strategic import StrategicGame


def read_answer(
    path: PathName, game: StrategicGame, *, decimal: str | None = None, sheet: str | None = None
) -> list[Answer]:
    """Read one or more strategy profiles from JSON, a table or Gambit's output."""
    require_choice("decimal", decimal, MARKS)
    source = open_source(path)
    if source.suffix == ".json" or source.opening.startswith(("{", "[")):
        return json_answers(source, Roster(game))
    return table_answers(read_table(source, sheet=sheet), Roster(game), decimal)
