"""What held-out scores say about the target."""
