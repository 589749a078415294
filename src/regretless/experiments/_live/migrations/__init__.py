"""The schema, as Alembic revisions. A change of format is a new file in `versions`."""
