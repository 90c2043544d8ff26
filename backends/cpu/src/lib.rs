//! The CPU backend of xlift.
