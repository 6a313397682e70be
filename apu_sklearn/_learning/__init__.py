"""From sets and folds to fitted models with held-out scores."""
