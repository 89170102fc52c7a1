"""Ready-made checks for the common kinds of exercise, and the pieces to write another kind from.

`__init__.pyi` lists them. Each loads on first use, because the grader starts a new Python for every submission.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
