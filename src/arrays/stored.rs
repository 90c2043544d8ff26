//! One array of an open file, and reading it.

use std::cmp::Ordering;
use std::sync::Arc;
use std::{fmt, mem};

use xlift_transfer::{check_limits, packing};

use super::source::{Extent, Source, TOO_LONG, TOO_SHORT};
use crate::draft::Fault;
use crate::{ArrayShape, Buffer, Client, Dims, ElementType, Error, HostArray, HostBytes, Literal, Port, Result};

/// What a file says of an array.
pub struct Header {
    /// What errors call it, unless it is the whole file.
    pub label: Option<String>,
    pub element: Element,
    pub dims: Dims,
    pub layout: Layout,
    pub data: Extent,
}

pub enum Element {
    Known(ElementType),
    /// The file's name for a type that is not ours. If it is raw bytes, it may stand for any of `could_be`.
    Foreign {
        spelling: String,
        could_be: Vec<ElementType>,
    },
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// As on a device.
    Packed,
    /// With whole bytes for each element.
    Unpacked { is_column_major: bool, is_big_endian: bool },
}

/// An array in an [`ArrayFile`](crate::ArrayFile), which has not been read yet. Cloning is cheap. It prints as its place.
#[derive(Clone)]
pub struct StoredArray {
    name: Arc<str>,
    header: Arc<Header>,
    source: Arc<Source>,
    /// The shape that it gets on a device, once it has been fitted to a port.
    fitted: Option<ArrayShape>,
}

impl StoredArray {
    pub(super) fn new(name: String, header: Header, source: Arc<Source>) -> Self {
        Self { name: name.into(), header: Arc::new(header), source, fitted: None }
    }

    /// Its key in the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same array under another name, by which it is bound.
    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    /// The shape that it gets on a device. NumPy saves the types that it lacks, such as `bf16`, as raw bytes, and
    /// those have no shape until they are [`fitted`](Self::fitted).
    pub fn shape(&self) -> Result<ArrayShape> {
        match (&self.fitted, &self.header.element) {
            (Some(shape), _) => Ok(shape.clone()),
            (None, &Element::Known(element)) => Ok(ArrayShape::new(element, &self.header.dims)),
            (None, Element::Foreign { spelling, could_be }) => Err(self.error(match could_be.is_empty() {
                true => format!("the type {spelling} is not supported"),
                false => format!("the type {spelling} is raw bytes, which take their type from a parameter"),
            })),
        }
    }

    /// The same array, to be loaded with the type, bounds and memory space of a port. Nothing is converted: if it does
    /// not fit, the error calls the port `role`.
    pub fn fitted(&self, port: &Port, role: &str) -> Result<Self> {
        let Header { element, dims, .. } = &*self.header;
        let (is_of_type, found) = match element {
            Element::Known(element) => (*element == port.element, element.name()),
            Element::Foreign { spelling, could_be } => (could_be.contains(&port.element), &**spelling),
        };
        if !is_of_type || !port.admits_dims(dims) {
            let dims = dims.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
            return Err(self.error(format!("{role} is {port}, but the array is {found}[{dims}]")));
        }
        let shape = port.shape().unwrap_or_else(|| ArrayShape::new(port.element, dims).in_memory(port.memory));
        Ok(Self { fitted: Some(shape), ..self.clone() })
    }

    /// Reads the array onto a client's device.
    ///
    /// On the CPU it is read straight into the buffer, which a run can then update in place. For a GPU, or if it has to
    /// be transposed or packed, this one array passes through host memory.
    pub fn load(&self, client: &Client) -> Result<Buffer> {
        let (shape, (live, length)) = (self.shape()?, self.measure()?);
        let purpose = || format!("the array {live} of {self}");
        let bytes = HostBytes::fill(length, purpose, |bytes| self.read(live.element, bytes))?;
        let array = self.view(&live, &bytes)?.within(&shape)?;
        if array.is_device_form() { client.adopt(&shape, bytes.clone()) } else { client.upload(&array) }
    }

    /// Reads the array into host memory.
    pub fn to_literal(&self) -> Result<Literal> {
        let (live, length) = self.measure()?;
        let is_row_major = !matches!(self.header.layout, Layout::Unpacked { is_column_major: true, .. });
        if is_row_major && length == live.elements() * live.element.host_bytes() && !live.element.is_packed() {
            return Literal::fill(live.clone(), |bytes| self.read(live.element, bytes));
        }
        let purpose = || format!("the array {live} of {self}");
        let stored = HostBytes::fill(length, purpose, |bytes| self.read(live.element, bytes))?;
        let array = self.view(&live, &stored)?;
        packing::to_literal(&live, &HostBytes::fill(live.device_bytes(), purpose, |bytes| array.write(bytes))?)
    }

    /// The true shape, and the bytes that it takes in the file. They are there, so a header alone allocates nothing.
    fn measure(&self) -> Result<(ArrayShape, usize)> {
        let live = ArrayShape::new(self.shape()?.element, &self.header.dims);
        check_limits(&live).map_err(|error| self.error(error.to_string()))?;
        let length = match self.header.layout {
            Layout::Packed => live.device_bytes(),
            Layout::Unpacked { .. } => live.elements() * live.element.host_bytes(),
        };
        match self.header.data.length.cmp(&(length as u64)) {
            Ordering::Less => Err(self.error(TOO_SHORT)),
            Ordering::Equal => Ok((live, length)),
            Ordering::Greater => Err(self.error(TOO_LONG)),
        }
    }

    /// Reads the elements in their stored order, and makes them little-endian.
    fn read(&self, element: ElementType, bytes: &mut [u8]) -> Result<()> {
        self.source.read(self.header.data, bytes).map_err(|fault| self.error(fault))?;
        if let Layout::Unpacked { is_big_endian: true, .. } = self.header.layout {
            bytes.chunks_exact_mut(element.real().host_bytes()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn view<'a>(&self, live: &ArrayShape, bytes: &'a [u8]) -> Result<HostArray<'a>> {
        let array = match self.header.layout {
            Layout::Packed => HostArray::packed(live, bytes),
            Layout::Unpacked { is_column_major: false, .. } => HostArray::new(live, bytes),
            Layout::Unpacked { is_column_major: true, .. } => {
                let step = |stride: &mut usize, &dim: &usize| Some(mem::replace(stride, *stride * dim) as isize);
                let strides: Vec<_> = live.dims.iter().scan(live.element.host_bytes(), step).collect();
                HostArray::strided(live, bytes, 0, &strides)
            }
        };
        array.map_err(|error| self.error(error.to_string()))
    }

    /// An error that starts with this array's place.
    pub(crate) fn error(&self, fault: impl Into<Fault>) -> Error {
        Error::file(&self.source.path, labelled(self.header.label.as_deref(), fault.into()))
    }
}

pub fn labelled(label: Option<&str>, fault: Fault) -> Fault {
    label.into_iter().fold(fault, |fault, label| format!("{label}: {fault}").into())
}

impl AsRef<Self> for StoredArray {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl fmt::Display for StoredArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.path.display().fmt(f)?;
        self.header.label.iter().try_for_each(|label| write!(f, ": {label}"))
    }
}

impl fmt::Debug for StoredArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` in {}", self.name, self.source.path.display())
    }
}
