"""Contexts, the values of further metrics, and what an experiment has learnt about contexts."""

import sqlalchemy as sa
from alembic import op

from regretless.experiments._live.migrations.versions.format_1 import _table

revision = "3"
down_revision = "2"


def upgrade() -> None:
    """Add the columns and the tables."""
    op.add_column("regretless_decisions", sa.Column("context", sa.Text))
    op.add_column("regretless_epochs", sa.Column("floor", sa.Double))
    key = {"position": sa.BigInteger, "metric": sa.Text, "id": sa.Text}
    _table("measurements", key, time=sa.Double, value=sa.Double)
    _table("models", {"kind": sa.Text}, state=sa.Text, products=sa.LargeBinary)
    named = sa.text("id <> ''")
    op.create_index(
        "regretless_measurement_ids",
        "regretless_measurements",
        ["id", "metric", "experiment"],
        unique=True,
        sqlite_where=named,
        postgresql_where=named,
    )
