//! Finding variables by name.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xlift_transfer::check_limits;

use super::Variable;
use super::lease::Lock;
use super::variable::Storage;
use crate::{ArrayShape, Client, ElementType, Error, Literal, Result};

/// The named variables of a client and its clones, by container and name.
#[derive(Clone, Default)]
pub(crate) struct Registry(Arc<Mutex<BTreeMap<(String, String), Variable>>>);

/// A set of named variables, which are saved and loaded together. It keeps them alive until it is
/// [cleared](Self::clear).
#[derive(Clone, Debug)]
pub struct Container {
    pub(super) client: Client,
    name: String,
}

impl Client {
    /// The container of this name, which all clones of the client share. The default one is named `""`.
    pub fn container(&self, name: &str) -> Container {
        Container { client: self.clone(), name: name.to_owned() }
    }

    /// [`Container::variable`] in the default container.
    pub fn variable(&self, name: &str, element: ElementType, dims: &[usize]) -> Result<Variable> {
        self.container("").variable(name, element, dims)
    }
}

impl Container {
    /// The variable of this name, which is made, with no value, on first use. One that exists must have this shape, or
    /// have been declared with it. A variable named `""` is always new, and is in no container.
    pub fn variable(&self, name: &str, element: ElementType, dims: &[usize]) -> Result<Variable> {
        let shape = ArrayShape::new(element, dims);
        let new = self.detached(name, &shape)?;
        let variable = if name.is_empty() { new } else { self.adopt(new) };
        if variable.0.declared != shape && variable.shape() != shape {
            return Err(Error::InvalidArgument(format!("{variable} is {}, not {shape}", variable.shape())));
        }
        Ok(variable)
    }

    /// The variable of this name, if there is one.
    pub fn get(&self, name: &str) -> Option<Variable> {
        self.registry().get(&(self.name.clone(), name.to_owned())).cloned()
    }

    /// Its variables, in order of their names.
    pub fn variables(&self) -> Vec<Variable> {
        self.registry().values().filter(|variable| variable.0.container == self.name).cloned().collect()
    }

    /// Forgets its variables. Each lives on for as long as a handle or a function has it.
    pub fn clear(&self) {
        self.registry().retain(|(container, _), _| *container != self.name);
    }

    /// A variable that the container does not know yet.
    pub(super) fn detached(&self, name: &str, shape: &ArrayShape) -> Result<Variable> {
        check_limits(shape)?;
        let empty = (shape.elements() == 0).then(|| self.client.to_device(&Literal::from_bytes(shape.clone(), &[])?));
        let (container, name, backend) = (self.name.clone(), name.to_owned(), self.client.backend.clone());
        Ok(Variable(Arc::new(Storage {
            container,
            name,
            declared: shape.clone(),
            backend,
            lock: Lock::new(empty.transpose()?),
        })))
    }

    /// The variable that has this one's name, which is this one if the name was free.
    pub(super) fn adopt(&self, variable: Variable) -> Variable {
        self.registry().entry((self.name.clone(), variable.name().to_owned())).or_insert(variable).clone()
    }

    fn registry(&self) -> MutexGuard<'_, BTreeMap<(String, String), Variable>> {
        self.client.variables.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
