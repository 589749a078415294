"""Alembic runs this inside the transaction that `database.prepare` has opened."""

from alembic import context

if __name__ != "regretless.experiments._live.migrations.env":  # A plain import does nothing.
    context.configure(**context.config.attributes)
    context.run_migrations()
