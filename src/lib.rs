//! An XLA-style tensor compiler.
