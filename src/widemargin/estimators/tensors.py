"""Arrays that are on a card. They are checked on the host, where the fitted model lives too."""

from typing import Any


def on_host(values: Any) -> Any:
    """A tensor or a CuPy array as a NumPy array, and anything else as it is."""
    if hasattr(type(values), "detach"):
        values = values.detach().cpu()
        return (values.double() if values.is_floating_point() else values).numpy()
    return values.get() if hasattr(type(values), "__cuda_array_interface__") else values
