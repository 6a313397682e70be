"""Saying in the user's own columns why a row is suspect, and what is new in a period."""
