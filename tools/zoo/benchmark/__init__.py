"""Times Sardonyx beside its peers."""
