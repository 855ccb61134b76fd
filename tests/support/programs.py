import os
import shutil

import pytest


def require(*names):
    """The path of the first of these programs. Without one the test skips, or in CI fails."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    give_up = pytest.fail if "CI" in os.environ else pytest.skip
    return give_up(f"needs {' or '.join(names)} on the PATH")
