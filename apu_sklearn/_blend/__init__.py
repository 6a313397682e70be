"""The blend: its recipe, its members, their weights and the link to probabilities."""
