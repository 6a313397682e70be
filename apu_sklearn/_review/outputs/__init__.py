"""What the model is used for: the queue, the counts and the audit."""
