"""From sets and folds to one fitted model with held-out scores."""
