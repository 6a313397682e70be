"""Density ratios, from classifiers of one set against another."""
