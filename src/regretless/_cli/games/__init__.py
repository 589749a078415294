"""What the commands on games share."""
