"""Hebbian learning, associative memory and self-organising maps.

The public names are listed in ``__init__.pyi`` and imported on first use, so that importing the
package loads neither Numba nor scikit-learn.
"""

import lazy_loader

__version__ = "0.1.0.dev0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
