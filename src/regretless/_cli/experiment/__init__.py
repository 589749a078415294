"""`regretless experiment`: a module per command."""

COMMANDS = {
    "size": "Estimate how many units, over all arms, the goal decide takes to reach a verdict.",
    "new": "Start an experiment. An existing one is never replaced.",
    "assign": "Print a unit's arm, or for several units a table as CSV.",
    "record": "Record a reward. An exact repeat changes nothing, so it is safe to send one again.",
    "status": "Show each arm's effect and whether there is a verdict. Look as often as you like.",
    "arms": "List the arms with their units and shares, after one change if you ask for it.",
    "export": "Write a row per unit: its arm, its reward and every arm's probability.",
    "rebuild": "Work out all totals again from the log, and replace any that differ. Writers wait.",
}
