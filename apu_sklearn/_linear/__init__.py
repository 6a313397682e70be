"""Models that are linear in some features: feature maps, the objective, L-BFGS and tuning."""
