//! What a program takes and returns.

use std::fmt;

use crate::{ArrayShape, ElementType, MemorySpace, Module};

/// The arrays that a program takes and returns, in the order of a run. It prints as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The arrays that a run takes. Tuples are flattened, and tokens need no argument.
    pub parameters: Vec<Port>,
    /// The arrays that a run returns.
    pub results: Vec<Port>,
}

/// One array of a [`Signature`]. It prints as its type, such as `f32[batch,384]`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// The framework's name for it, such as `params['dense']['bias']`.
    pub name: Option<String>,
    /// The type of each element.
    pub element: ElementType,
    /// The size of each dimension, unless even the rank is left open.
    pub dims: Option<Vec<Size>>,
    /// Where the array lives.
    pub memory: MemorySpace,
    /// Whether it is a parameter whose memory the program asks to reuse for a result.
    pub is_donated: bool,
}

/// The size of one dimension of a [`Port`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Size {
    /// Exactly this.
    Fixed(usize),
    /// Anything up to this bound, with no need to compile again.
    AtMost(usize),
    /// Settled by the shapes of the arguments. A JAX export gives its formula, such as `2*batch`.
    Open(Option<String>),
}

impl Port {
    /// The shape, unless a size is open.
    pub fn shape(&self) -> Option<ArrayShape> {
        let mut shape = ArrayShape::scalar(self.element).in_memory(self.memory);
        for (dim, size) in self.dims.as_ref()?.iter().enumerate() {
            let (Size::Fixed(most) | Size::AtMost(most)) = *size else { return None };
            shape.dims.push(most);
            shape.bounded |= u64::from(*size != Size::Fixed(most)).unbounded_shl(dim as u32);
        }
        Some(shape)
    }

    /// Whether an array of these dimensions fits. The formulas of open sizes are checked when a program is specialized.
    pub fn admits_dims(&self, dims: &[usize]) -> bool {
        let fits = |(size, &dim): (&Size, &usize)| match *size {
            Size::Fixed(size) => dim == size,
            Size::AtMost(bound) => dim <= bound,
            Size::Open(_) => true,
        };
        self.dims.as_ref().is_none_or(|sizes| sizes.len() == dims.len() && sizes.iter().zip(dims).all(fits))
    }

    /// How a sentence names it as the parameter of this number: "parameter 2 (`x`)".
    pub fn mention(&self, number: usize) -> String {
        let name = self.name.as_ref().map(|name| format!(" (`{name}`)"));
        format!("parameter {number}{}", name.unwrap_or_default())
    }
}

impl From<&ArrayShape> for Port {
    fn from(shape: &ArrayShape) -> Self {
        let size = |(dim, &size)| if shape.is_bounded(dim) { Size::AtMost(size) } else { Size::Fixed(size) };
        let dims = Some(shape.dims.iter().enumerate().map(size).collect());
        Self { name: None, element: shape.element, dims, memory: shape.memory, is_donated: false }
    }
}

impl Module {
    /// The arrays that a run takes and returns. A parameter that is one array has the name of its location.
    pub fn signature(&self) -> Signature {
        let mut parameters = Vec::new();
        for parameter in self.entry.parameters().iter().map(|&id| &self.entry[id]) {
            let name = parameter.shape.as_array().and(parameter.location.name.as_deref());
            let port = |shape| Port { name: name.map(str::to_owned), ..Port::from(shape) };
            parameters.extend(parameter.shape.arrays().into_iter().map(port));
        }
        for alias in &self.aliases {
            parameters.get_mut(alias.parameter).into_iter().for_each(|port| port.is_donated = true);
        }
        Signature { parameters, results: self.results().into_iter().map(Port::from).collect() }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => write!(f, "{size}"),
            Self::AtMost(bound) => write!(f, "<={bound}"),
            Self::Open(formula) => f.write_str(formula.as_deref().unwrap_or("?")),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = self.dims.as_ref().map(|dims| dims.iter().map(Size::to_string).collect::<Vec<_>>().join(","));
        f.pad(&format!("{}[{}]", self.element, sizes.as_deref().unwrap_or("*")))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WIDEST: usize = 40;
        let widths = self.parameters.iter().chain(&self.results).map(|port| port.to_string().len().min(WIDEST));
        let width = widths.max().unwrap_or(0);
        for (role, ports) in [("parameter", &self.parameters), ("result", &self.results)] {
            for (number, port) in ports.iter().enumerate() {
                let name = port.name.as_deref().unwrap_or_default();
                let donated = if port.is_donated { " (donated)" } else { "" };
                let line = format!("{:<15}{port:<width$}  {name}{donated}", format!("{role} {number}"));
                writeln!(f, "{}", line.trim_end())?;
            }
        }
        Ok(())
    }
}
