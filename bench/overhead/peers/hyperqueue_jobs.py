"""Empty jobs as the tasks of one HyperQueue job. Its wheel has the server and the worker, but no `hq`."""

import sys
import time
from pathlib import Path

from hyperqueue import Client, Job, LocalCluster
from hyperqueue.cluster import WorkerConfig


def run(client: Client, count: int) -> float:
    job = Job()
    for task in range(count):
        job.program(["/bin/sh", "-c", "true"], stdout=f"{count}.{task}.log", stderr=None)
    start = time.time()
    client.wait_for_jobs([client.submit(job)])  # It raises if any task failed.
    # The wait looks only once a second, so the clock stops when the last task's log was made.
    return max(log.stat().st_mtime for log in Path.cwd().glob(f"{count}.*.log")) - start


if __name__ == "__main__":
    jobs, at_once = map(int, sys.argv[1:])
    with LocalCluster(str(Path.cwd()), WorkerConfig(cores=at_once)) as cluster:
        run(cluster.client(), 1)  # The worker has then connected.
        print(run(cluster.client(), jobs))
