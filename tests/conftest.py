"""With no card, the GPU engine's kernels run in Triton's interpreter."""

import os
import shutil

if not shutil.which("nvidia-smi"):
    os.environ.setdefault("TRITON_INTERPRET", "1")
