"""Feature maps and fitted score functions."""
