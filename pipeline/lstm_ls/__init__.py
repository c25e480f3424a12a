"""Video captioning with listwise supervision.

The names in `__all__` are the whole public Python interface. Every submodule is internal, and may
change in any release.
"""

from lstm_ls.errors import UserError

__all__ = ["UserError"]
