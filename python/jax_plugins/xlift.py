"""JAX finds its plugins in this namespace package."""

from xlift._plugin import initialize

__all__ = ["initialize"]
