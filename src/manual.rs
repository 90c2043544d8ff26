//! The pages of the manual that have Rust in them, so that it is compiled with the other examples.

#[doc = include_str!("../docs/feeds.md")]
mod feeds {}

#[doc = include_str!("../docs/formats.md")]
mod formats {}

#[doc = include_str!("../docs/replicas.md")]
mod replicas {}

#[doc = include_str!("../docs/rust-api.md")]
mod rust_api {}

#[doc = include_str!("../docs/tensors.md")]
mod tensors {}

#[doc = include_str!("../docs/transfers.md")]
mod transfers {}

#[doc = include_str!("../docs/variables.md")]
mod variables {}

#[doc = include_str!("../docs/weights.md")]
mod weights {}
