"""Reading a log: which column holds what, going by the whole of it. Both questions use this."""
