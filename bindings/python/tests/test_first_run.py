import os
import pty
import subprocess
import sys

PROGRAM = "import clflow; a = clflow.to_device([1.0, 2]); assert float((a + a).sum()) == 6"


def said(folder, on_terminal=True, **variables):
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    environment = os.environ | {"CLFLOW_CACHE_DIR": str(folder), "CLFLOW_QUIET": ""} | variables
    subprocess.run([sys.executable, "-c", PROGRAM], stderr=writer, env=environment, check=True)
    os.write(writer, b"\n")
    text = os.read(reader, 4096).decode()
    os.close(reader), os.close(writer)
    return text


def test_a_terminal_hears_once_that_kernels_are_being_compiled(tmp_path):
    assert "compiling" not in said(tmp_path / "piped", on_terminal=False)
    assert "compiling" not in said(tmp_path / "quiet", CLFLOW_QUIET="1")
    assert said(tmp_path / "cache").count("compiling kernels") == 1
    assert "compiling" not in said(tmp_path / "cache")
