"""What the daemon runs, with the user's Python, for a sweep that has one of NNI's tuners or assessors."""

import os
import sys

if __name__ == "__main__":
    # The package beside this file is the daemon's own, whichever is installed. The other shims stay hidden.
    shims = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [os.path.dirname(os.path.dirname(shims)), *(path for path in sys.path if path != shims)]
    from gpuherd._nni_host.process import main

    sys.exit(main())
