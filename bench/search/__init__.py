"""gpuherd's samplers beside Optuna's and Rustuna's. docs/performance.md gives the method."""

import os

# Every player gets one thread. The libraries read these when they are first imported.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
