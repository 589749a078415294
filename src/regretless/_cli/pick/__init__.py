"""`regretless pick`: a module per question, on the batch runner that they share."""

COMMANDS = {
    "safe": "Choose the most helpful answer within a cap on risk.",
    "calibrate": "Find the cap on scores that keeps the true rate of harm within a level.",
    "code": "Choose the program most likely to be right, from unreliable tests.",
    "budget": "Plan how to spend tokens, from recorded samples.",
}
