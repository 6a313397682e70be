"""The estimators' base classes, and the rules for their parameters."""
