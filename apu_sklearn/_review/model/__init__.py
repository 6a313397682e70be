"""Held-out scores, and the probability model that joins them."""
