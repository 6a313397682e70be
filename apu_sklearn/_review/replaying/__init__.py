"""Replaying a log's past closes: the rivals, and the result."""
