"""Starts a Ray of this machine alone."""

import ray


def start_ray(at_once: int) -> None:
    ray.init(
        num_cpus=at_once,
        num_gpus=at_once,
        include_dashboard=False,
        object_store_memory=100 << 20,
        log_to_driver=False,
        logging_level="ERROR",
    )
