"""Counting every period's cases by one model, from all that is known of each."""
