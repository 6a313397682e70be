"""The names and the states that earlier releases saved. No other folder knows of a release."""
