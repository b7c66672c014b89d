"""Find every rotated copy of an object in an image of any size, and run oriented filter banks."""

import lazy_loader

# Names load on first use, from the stub beside this file, so that importing rotlab is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.1.0"
