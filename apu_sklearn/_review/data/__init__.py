"""The user's table as periods, labels and windows of periods."""
