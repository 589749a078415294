"""What the checkers of splits and of noisy samples share. It imports no method."""
