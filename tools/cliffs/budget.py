"""How long each side runs a case."""

THREADS = 2
TIMED_MS = 15
FEWEST_RUNS, MOST_RUNS = 3, 200


def runs_for(estimate_ms: float) -> tuple[int, int]:
    """The numbers of untimed and of timed runs."""
    runs = min(int(TIMED_MS / max(estimate_ms, 1e-3)), MOST_RUNS)
    return runs // 3, max(runs, FEWEST_RUNS)
