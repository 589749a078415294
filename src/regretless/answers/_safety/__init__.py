"""The most helpful answer within a cap on risk."""
