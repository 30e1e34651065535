"""Execute cells in a fresh kernel."""

import os
from copy import deepcopy

import nbformat
from nbclient import NotebookClient

# Progress bars show times, and the number of threads can change the last digits of a sum.
KERNEL_ENVIRONMENT = {"TQDM_DISABLE": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def execute(cells, folder, *, allow_errors=False):
    """Copies of the cells, with new outputs."""
    notebook = nbformat.v4.new_notebook(cells=deepcopy(cells))
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=600,
        allow_errors=allow_errors,
        record_timing=False,
        coalesce_streams=True,
    )
    return client.execute(cwd=str(folder), env=os.environ | KERNEL_ENVIRONMENT).cells
