"""Real models, checked and timed against other runtimes. Run as `python -m zoo`."""
