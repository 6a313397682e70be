"""From the user's tables to named, validated sets and their folds."""
