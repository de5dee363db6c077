"""python launch.py COMMAND... runs it, and then prints its seconds and its peak kilobytes.

A child's peak memory starts from its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(f"\n{time.perf_counter() - start} {usage.ru_maxrss}", end="")
    sys.exit(bool(status))
