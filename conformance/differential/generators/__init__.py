"""Random nodes, and the known faults of the peers. Each module here is imported."""
