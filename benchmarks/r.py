"""R, which is optional, as a peer and as a source of public data."""

import io
import shutil
import subprocess

import pandas as pd


def run(code, text=""):
    """What the code prints, given `text` on its standard input."""
    command = ["Rscript", "-e", code]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def has(*packages):
    checks = " && ".join(f'requireNamespace("{name}", quietly = TRUE)' for name in packages)
    return bool(shutil.which("Rscript")) and run(f"cat({checks})") == "TRUE"


def data_set(package, name, part=""):
    code = f'data({name}, package = "{package}"); write.csv({name}{part}, row.names = FALSE)'
    return pd.read_csv(io.StringIO(run(code)))
