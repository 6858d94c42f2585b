import subprocess
import sys

SCRIPT = """
import sys
from periopipe.imaging.locators import AutoLocator
from periopipe.methods.method import Method
from periopipe.methods.stored import StoredSystem
from periopipe.recognition.system import code_versions

for name in ("miller", "texture"):
    code_versions(StoredSystem(Method.parse(name, name).model_dump(mode="json"), None), AutoLocator())
print(*sys.modules.keys() & {"numba", "scipy", "skimage", "sklearn", "pandas", "pyarrow", "zarr"})
"""


def test_reading_a_methods_settings_and_versions_loads_no_heavy_library():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == []
