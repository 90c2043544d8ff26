//! The compiled forms that a function or a model keeps.

use std::sync::{Arc, PoisonError, RwLock};

/// How many are kept. The oldest goes first.
const KEPT: usize = 64;

/// Newest last. No lock is held while one is compiled, so other threads keep running those that are here.
pub struct Recent<T>(RwLock<Vec<Arc<T>>>);

impl<T> Recent<T> {
    pub fn new() -> Self {
        Self(RwLock::default())
    }

    /// The newest that fits.
    pub fn find(&self, fits: impl Fn(&T) -> bool) -> Option<Arc<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).iter().rfind(|it| fits(it)).cloned()
    }

    pub fn keep(&self, value: T) -> Arc<T> {
        let (value, mut kept) = (Arc::new(value), self.0.write().unwrap_or_else(PoisonError::into_inner));
        if kept.len() == KEPT {
            kept.remove(0);
        }
        kept.push(value.clone());
        value
    }
}
