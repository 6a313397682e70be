"""What the sets reveal before any model of the target is learnt: priors and drift."""
