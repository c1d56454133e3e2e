"""The parts of `gpuherd.optuna`.

A trial's process runs `__main__`, which needs only `calls` and `parcel`. The rest runs in the user's script.
"""
