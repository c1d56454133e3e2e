"""The `__init__.py` of a package that shadows NNI's `nni_node`. The `node` beside it leads to gpuherd.

NNI's launcher imports this just before it starts the manager, whose command line does not tell the version.
"""

import os
import sys

os.environ["GPUHERD_NNI_VERSION"] = getattr(sys.modules.get("nni"), "__version__", "")
