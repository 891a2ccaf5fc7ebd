import subprocess
import sys


def test_the_runtime_starts_no_telemetry(tmp_path):
    """ONNX Runtime's begins with a device id in the home folder. It is off under CI's variables, so none is passed."""
    command = [sys.executable, "-c", "import aec.language.runtime.layer"]
    subprocess.run(command, env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
