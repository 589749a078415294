"""Arms and their means, typed on one line or listed in a table."""

from regretless._core.errors import InputError
from regretless._tables.frames import open_table, titles
from regretless._tables.labels import counted, listed, quoted, unescaped
from regretless._tables.numbers import read_numbers
from regretless._tables.spelling import BadNumber, looks_numeric, parse_number
from regretless._tables.table import Table
from regretless._tables.totals import without_totals
from regretless.bandits._formats.logs import ARM, REWARD
from regretless.bandits._simulation.environments import Bernoulli, Gaussian

_NAME = (*ARM, "name")
_MEAN = ("mean", "mean reward", "rate", "conversion rate", "click rate", "ctr", "chance")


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
