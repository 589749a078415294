import subprocess
import sys

from regretless import games


def test_every_public_name_loads():
    assert set(games.__all__) <= set(dir(games))
    assert [name for name in games.__all__ if not hasattr(games, name)] == []
    assert not hasattr(games, "stackel")


def test_solving_a_table_loads_no_other_question():
    script = (
        "import sys, regretless.games._nash.command; from regretless import games;"
        "games.nash(games.StrategicGame.zero_sum([[1, 0], [0, 1]])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "regretless.games._nash" in loaded
    assert not {f"regretless.games.{package}" for package in games._ON_FIRST_USE} & set(loaded)
