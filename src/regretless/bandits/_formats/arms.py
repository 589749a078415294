"""Arms and their means, typed on one line or listed in a table."""

import re

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, is_id, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.reading import open_table, titles
from regretless._io.spelling import BadNumber, looks_numeric, parse_number
from regretless._io.table import TRUTH, Table, read_booleans
from regretless._io.totals import without_totals
from regretless.bandits._formats.logs import ARM, REWARD
from regretless.bandits._simulation.environments import Bernoulli, Gaussian

_NAME = (*ARM, "name")
_MEAN = ("mean", "mean reward", "rate", "conversion rate", "click rate", "ctr", "chance")
_VERSIONS = {"control", "treatment", "variant", "variation", "test", "baseline", "old", "new"}
_ROLES = {*ARM, *REWARD, "choice", "chosen", "shown", "treated", "payoff", "paid", "won", "success"}
_ROW_NAMES = {"day", "date", "week", "time", "timestamp", "round", "step", "trial", "user"}


def typed_means(text: str) -> dict[str, float]:
    """Read "0.1,0.15" or "old=10%,new=15%"."""
    means: dict[str, float] = {}
    for place, item in enumerate(text.strip(" ,").split(",")):
        name, _, value = (part.strip() for part in item.rpartition("="))
        if (name := name or str(place)) in means:
            raise InputError(f"--arms: there are two arms {quoted(name)}. Rename one.")
        try:
            means[name] = parse_number(value, "point").value
        except BadNumber:
            raise InputError(
                f"--arms: {quoted(value)} is not a number. Write 0.1,0.15 or old=0.1,new=0.15."
            ) from None
    if len(means) < 2 or 0 < sum("=" in item for item in text.split(",")) < len(means):
        raise InputError(
            "--arms needs two or more means with decimal points, all named or none, "
            "as in 0.1,0.15 or old=0.1,new=0.15."
        )
    return means


def is_log(table: Table) -> bool:
    """A log has rewards and no means, and its arms recur."""
    if table.find(*_MEAN) is not None:
        return False
    arm = table.find(*ARM)
    if arm is not None and table.width == 2 and len(set(table.column(arm))) == table.height:
        return False
    return table.width > 2 or table.find(*REWARD) is not None


def column_per_arm(
    table: Table, noise: float | None, decimal: str | None
) -> tuple[Bernoulli | Gaussian, tuple[str, ...]] | None:
    """Fit an environment to a table with a column of rewards per arm; None for other tables."""
    heads = table.row(0)
    numbered = heads == [str(place) for place in range(table.width)] and table.width > 2
    if table.height < 2 or (any(map(looks_numeric, heads)) and not (table.named or numbered)):
        return None
    if not (places := _reward_columns(body := table.below_header())):
        return None
    body = without_totals(body, unnamed=False)
    parts = [body[np.flatnonzero(body.cells[:, at] != ""), [at]] for at in places]
    numeric = [part for part in parts if looks_numeric(part.cells[0, 0])]
    parsed, habits = read_numbers(numeric, decimal)
    numbers = dict(zip(numeric, parsed, strict=True))
    rewards = [numbers[p].floats if p in numbers else 1.0 * read_booleans(p, 0) for p in parts]
    means = {
        unescaped(heads[at]): float(own.mean()) for at, own in zip(places, rewards, strict=True)
    }
    if len(means) < len(places):
        raise InputError(f"{table.name}: two columns have the same name. Rename one.")
    notes = [f"Each column is an arm, whose mean is taken to be the true one: {listed(means)}."]
    spare = sum(own.size - 1 for own in rewards)
    if noise is None and spare and not all(np.isin(own, (0, 1)).all() for own in rewards):
        noise = float(np.sqrt(sum(own.size * own.var() for own in rewards) / spare)) or None
        notes += [f"Rewards are drawn as normal, with the columns' spread of {noise or 0:.3g}."]
    if unused := [title for at, title in enumerate(heads) if at not in places]:
        notes.append(f"Not used: {listed(unused)}.")
    return environment_of(means, noise), (*notes, *body.notes, *habits)


def _reward_columns(body: Table) -> list[int]:
    """Return the columns of rewards, if all others only label the rows and none has another role.

    Their titles must be alike, as in "Ad 1" and "Ad 2", unless every reward is a yes or a no.
    """
    places, stems, binary, grouped = [], list[set[str]](), True, False
    for place, title in enumerate(titles(body)):
        cells = list(filter(None, body.column(place)))
        held, stem = set(map(key, set(cells))), set(re.findall(r"[^\W\d_]{2,}", title.casefold()))
        rewards = 2 * sum(text in TRUTH or looks_numeric(text) for text in held) > len(held)
        serial = len(cells) > 2 and cells == [str(row + 1) for row in range(len(cells))]
        if is_id(title) or key(title) in _ROW_NAMES or serial or not cells:
            continue
        if rewards:
            places.append(place)
            stems.append(stem)
            binary = binary and held <= TRUTH.keys()
        elif key(title) in _NAME:
            return []
        else:
            grouped = grouped or len(held) < len(cells)
    # A column "r" or "y" is the reward of a log.
    if len(places) < 2 or body.find(*_MEAN, "r", "y") is not None:
        return []
    alike = all(stem == stems[0] for stem in stems) or all(stem <= _VERSIONS for stem in stems)
    # A text that recurs may be the arm of a log.
    plain = binary and not (grouped or _ROLES.intersection(set.union(*stems)))
    return places if alike or plain else []


def listed_means(
    table: Table, decimal: str | None, max_cells: int
) -> tuple[dict[str, float], tuple[str, ...]]:
    """Read a table of names and means, and say how. With two columns, a header is optional."""
    headless = table.width == 2 and not table.named and looks_numeric(table.cells[0, 1])
    body = without_totals(table if headless else open_table(table, None, max_cells), unnamed=False)
    name, mean = (0, 1) if headless else (body.find(*_NAME), body.find(*_MEAN))
    if body.width == 2:
        name = (0 if mean is None else 1 - mean) if name is None else name
        mean = 1 - name
    if name is None or mean is None or body.height < 2:
        raise InputError(
            f'{body.name}: expected two or more rows under the columns "name" and "mean", or a log '
            f'with "arm" and "reward". The columns are {listed(titles(body))}.'
        )
    (numbers,), habits = read_numbers([body[:, mean : mean + 1]], decimal)
    means: dict[str, float] = {}
    for row, label in enumerate(map(unescaped, body.column(name))):
        if not label or label in means:
            problem = f"{quoted(label)} occurs twice" if label else "the name is missing"
            advice = "Give each arm one row, or for a log pass --arm and --reward."
            raise body.error(row, name, f"{problem}. {advice}")
        means[label] = float(numbers.floats[row, 0])
    return means, (f"Read the means of {counted(len(means), 'arm')}.", *body.notes, *habits)


def environment_of(means: dict[str, float], noise: float | None) -> Bernoulli | Gaussian:
    """Rewards are 1 or 0 unless there is noise."""
    if noise is not None:
        return Gaussian(means, noise=noise)
    try:
        return Bernoulli(means)
    except InputError as error:
        raise InputError(f"{error} For other rewards, give their spread with --noise.") from None
