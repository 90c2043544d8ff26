//! Handles to variables.

use std::fmt;
use std::sync::Arc;

use super::lease::{Lease, Lock};
use crate::{ArrayShape, Backend, Buffer, Error, Result, StateFault};

/// An array on a device that keeps its value between runs. Clones are the same variable.
///
/// [`Graph::variable`](crate::Graph::variable) lets a [function](crate::Client::function) read and update it. Each call
/// of a function is one step that no other thread sees half done, except while it waits for a feed.
///
/// ```
/// use xlift::ElementType::F32;
///
/// let client = xlift::Client::cpu()?;
/// let table = client.variable("table", F32, &[3])?;
/// table.assign(client.buffer(&[3], &[0f32; 3])?)?;
/// let count = client.function("count", |graph, [rows]| {
///     graph.variable(&table).scatter_add(rows, 1);
///     []
/// });
/// count.call([&client.buffer(&[3], &[2, 0, 2])?])?;
/// assert_eq!(table.read()?.to_vec::<f32>()?, [1.0, 0.0, 2.0]);
/// # Ok::<(), xlift::Error>(())
/// ```
#[derive(Clone)]
pub struct Variable(pub(super) Arc<Storage>);

pub(super) struct Storage {
    pub container: String,
    pub name: String,
    pub declared: ArrayShape,
    pub backend: Arc<dyn Backend>,
    pub lock: Lock,
}

impl Variable {
    /// Its name within its container.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The shape of its value, or the declared one before it has any.
    pub fn shape(&self) -> ArrayShape {
        self.held_shape().unwrap_or_else(|| self.0.declared.clone())
    }

    /// Whether it has a value. One with no elements has from the start.
    pub fn is_initialized(&self) -> bool {
        self.held_shape().is_some()
    }

    /// Its present value, with no copy. The buffer keeps that value, so the next update copies if it still exists.
    #[track_caller]
    pub fn read(&self) -> Result<Buffer> {
        let caller = std::panic::Location::caller();
        let value = Lease::take(std::slice::from_ref(self), None)?.values[0].clone();
        let fault = StateFault::Uninitialized;
        value.ok_or_else(|| Error::State {
            op: "read",
            variable: self.to_string().into(),
            location: crate::tensor::located(caller),
            fault,
        })
    }

    /// Replaces its value with one of the same shape.
    pub fn assign(&self, value: Buffer) -> Result<()> {
        self.replace(value, true)
    }

    /// Replaces its value with one of any dimensions. The functions that use it then compile again.
    pub fn assign_reshaping(&self, value: Buffer) -> Result<()> {
        self.replace(value, false)
    }

    fn replace(&self, value: Buffer, keeps_dims: bool) -> Result<()> {
        value.device()?.defined.wait()?;
        let mut lease = Lease::take(std::slice::from_ref(self), None)?;
        let (shape, backend) = (self.shape(), self.0.backend.name());
        let fits = if keeps_dims { *value.shape() == shape } else { value.shape().element == shape.element };
        if !fits || value.device()?.backend() != backend {
            return Err(Error::InvalidArgument(format!(
                "cannot assign {value:?} to {self}, which is {shape} on {backend}"
            )));
        }
        lease.values[0] = Some(value);
        Ok(())
    }

    /// The shape of its value, as of the last update that has ended.
    pub(crate) fn held_shape(&self) -> Option<ArrayShape> {
        self.0.lock.shape()
    }
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Variable {}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&*self.0.container, self.name()) {
            (_, "") => f.write_str("an unnamed variable"),
            ("", name) => write!(f, "`{name}`"),
            (container, name) => write!(f, "`{container}/{name}`"),
        }
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}: {}", self.shape())
    }
}
