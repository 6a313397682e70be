"""The review loop: from one table of periods to a queue and a count."""
