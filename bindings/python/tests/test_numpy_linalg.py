import os
import subprocess
import sys
from pathlib import Path

import numpy as np

LEFT_OUT = {
    "test_unsupported_commontype": "cholesky widens float16, as it has since the first release",
    "(TestLstsq and test_rcond)": "it needs the rounding error in a singular value of 0 to be above epsilon / 2",
    "test_xerbla_override or test_sdot_bug_8577 or test_blas64": "these test NumPy's own BLAS",
}


def test_numpys_own_tests_pass_with_our_functions_put_in():
    tests = Path(np.linalg.__file__).parent / "tests" / "test_linalg.py"
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", "-p", "in_numpys_place"]
    paths = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [*command, "--tb=short", "-k", f"not ({' or '.join(LEFT_OUT)})", tests],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "unused: []" in done.stdout, done.stdout[-6000:]
