"""What the package has besides its modules."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

import cairn


def command(*arguments, env=None):
    line = [sys.executable, "-B", "-m", "cairn", *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=False, env=env)


def test_the_command_finds_the_simulator():
    result = command("info")
    assert result.returncode == 0
    assert f"cairn {cairn.__version__}\ndriver: simulated" in result.stdout


def test_cairn_run_preloads_its_library_and_leaves_signals_as_they_were():
    result = command("run", "sh", "-c", "grep -c libcairn_run /proc/$$/maps; kill -PIPE $$")
    assert int(result.stdout) > 0
    assert result.returncode == -signal.SIGPIPE


def test_cairn_run_leaves_the_locale_as_it_was():
    given = {name: value for name, value in os.environ.items() if not name.startswith("LC_")}
    result = command("run", "env", env=given | {"LANG": "C", "ODD": "a=b"})
    assert {"LANG=C", "ODD=a=b"} <= set(result.stdout.splitlines())
    assert "LC_CTYPE" not in result.stdout


def test_code_built_against_the_package_shares_its_library(tmp_path):
    source, built = tmp_path / "user.c", tmp_path / "user.so"
    source.write_text("""
        #include <cairn.h>
        size_t size_of(void *ptr) {
            cairn_pointer_info info;
            return cairn_get_pointer_info(&info, ptr) == CAIRN_OK ? info.size : 0;
        }""")
    flags = [f"-I{cairn.get_include()}", f"-L{cairn.get_library_dir()}", "-lcairn"]
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source, *flags], check=True)
    array = cairn.empty(123, "u1")
    assert ctypes.CDLL(str(built)).size_of(ctypes.c_void_p(array.ptr)) == 123


def test_type_checkers_find_the_types():
    names = {path.name for path in Path(cairn.__file__).parent.iterdir()}
    assert {"py.typed", "_native.pyi", "_native.abi3.so"} <= names
