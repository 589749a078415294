"""The checkers: of a path, with all rounding counted in, and of stability, exactly."""
