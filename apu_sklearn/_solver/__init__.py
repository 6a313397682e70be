"""Minimising a penalised risk over a design."""
