"""What the queue costs, beside its neighbours. docs/performance.md gives the method."""
