"""Programs for build/queues' Python. Each is given a count, and prints the seconds that it measured."""
