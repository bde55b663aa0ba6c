"""The compiled kernels. Nothing here validates its input."""

from importlib.util import find_spec

if find_spec("fairk._cython_support") is None:
    raise ImportError(
        "fairk was imported from its source folder, which has no compiled kernels. Install it with "
        "`pip install .`, then start Python in another folder or with `python -P`."
    )
