"""Methods to compare with: ordinary PU learning, PUSB, PUc and the plug-in."""
