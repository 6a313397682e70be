"""The blend: its drift policy, its members, their weights and their calibration."""
