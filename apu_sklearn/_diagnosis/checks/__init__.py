"""What is wrong with the sets, the priors or a fit, and how that is worded."""
