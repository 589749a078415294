"""`regretless pick`: a module per question, on the batch runner that they share."""

from cyclopts import App

_QUESTIONS = {
    "safe": "Choose the most helpful answer within a cap on risk.",
    "calibrate": "Find the cap on scores that keeps the true rate of harm within a level.",
    "code": "Choose the program most likely to be right, from unreliable tests.",
    "vote": "Choose an answer by vote, and stop sampling once it is settled.",
    "budget": "Plan how to spend tokens, from recorded samples.",
}

pick = App(name="pick", help="Choose among a language model's answers.")
for _order, (_name, _summary) in enumerate(_QUESTIONS.items()):
    pick.command(f"{__name__}.{_name}:{_name}", name=_name, help=_summary, sort_key=_order)
