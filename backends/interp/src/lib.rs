//! The reference evaluator as an xlift backend.
