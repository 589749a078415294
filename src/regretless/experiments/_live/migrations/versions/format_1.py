"""The first format: four logs that only grow, and three tables that can be rebuilt from them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _table(name: str, key: dict[str, Any], /, *optional: str, **columns: Any) -> None:
    op.create_table(
        f"regretless_{name}",
        sa.Column("experiment", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(title, kind, primary_key=True) for title, kind in key.items()),
        *(sa.Column(title, kind, nullable=False) for title, kind in columns.items()),
        *(sa.Column(title, sa.Text) for title in optional),
        sqlite_with_rowid=not key,
    )


def upgrade() -> None:
    """Create the tables."""
    count, text, real = sa.BigInteger, sa.Text, sa.Double
    _table("experiments", {}, name=text, settings=text, salt=text)
    _table("changes", {"number": count}, position=count, time=real, action=text, arm=text)
    _table("epochs", {"start": count}, probabilities=text, baseline=real)
    _table(
        "decisions",
        {"position": count},
        "available",
        "probabilities",
        unit=text,
        time=real,
        epoch=count,
        arm=sa.Integer,
    )
    _table("rewards", {"position": count, "id": text}, time=real, value=real)
    _table("totals", {}, counts=text)
    _table("summaries", {}, evidence=text)
    _table("snapshots", {"units": count}, snapshot=text)

    op.create_index("regretless_names", "regretless_experiments", ["name"], unique=True)
    op.create_index("regretless_units", "regretless_decisions", ["unit", "experiment"], unique=True)
    named = sa.text("id <> ''")
    op.create_index(
        "regretless_reward_ids",
        "regretless_rewards",
        ["id", "experiment"],
        unique=True,
        sqlite_where=named,
        postgresql_where=named,
    )
