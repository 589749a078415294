"""`regretless experiment`: a module per command."""

COMMANDS = {
    "size": "Estimate how many units a verdict will take.",
    "new": "Start an experiment in a SQLite file or a PostgreSQL database.",
    "assign": "Give each unit an arm, or say which it already has.",
    "record": "Record a unit's reward, or a table of them.",
    "status": "Show each arm's effect, and whether there is a verdict.",
    "arms": "List the arms, or add, pause or resume some.",
    "export": "Write the log as a table.",
    "rebuild": "Work out all totals again from the log.",
}
