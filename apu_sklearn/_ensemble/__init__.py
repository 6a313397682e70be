"""The blend: its base estimators, their weights and their calibration."""
