"""What the sets reveal before any model of the target is learnt: priors, drift and faults."""
