"""Checks, docstrings, types and warnings that every layer uses."""
