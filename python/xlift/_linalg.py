"""Lowering rules for dense linear algebra."""


def register(platform: str) -> None:
    """Gives `platform` its rules for the primitives of `jax.lax.linalg`."""
