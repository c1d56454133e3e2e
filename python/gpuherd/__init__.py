"""gpuherd, a GPU job queue and hyperparameter tuner."""
