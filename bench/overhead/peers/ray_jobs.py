"""Empty jobs as Ray's GPU tasks."""

import subprocess
import sys
import time

import ray

from .local_ray import start_ray


def empty_job() -> None:
    subprocess.run(["/bin/sh", "-c", "true"], check=True)


if __name__ == "__main__":
    jobs, at_once = map(int, sys.argv[1:])
    start_ray(at_once)
    # By default a GPU task gets a new worker, so that its memory is freed. A job that is a child needs none.
    task = ray.remote(num_gpus=1, max_calls=0)(empty_job)
    ray.get([task.remote() for _ in range(2 * at_once)])
    start = time.perf_counter()
    ray.get([task.remote() for _ in range(jobs)])
    print(time.perf_counter() - start)
