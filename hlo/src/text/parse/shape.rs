//! Shapes and their layouts.

use super::Scanner;
use crate::{ArrayShape, Dims, ElementType, MemorySpace, Result, Shape};

/// XLA's number for host memory. Its other spaces are all on the device.
const HOST_SPACE: usize = 5;

/// How XLA stores an array. Only `bitcast` can tell.
#[derive(Default)]
pub struct Layout {
    /// The dimensions, from the one whose neighbours are furthest apart. Empty when that is their own order.
    pub major_to_minor: Dims,
    /// Whether there is more to it than that order, such as tiles.
    pub is_tiled: bool,
}

impl Scanner<'_> {
    pub fn at_shape(&self) -> bool {
        self.at("(") || self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).starts_with('[')
    }

    /// A shape, with its layout if it is an array.
    pub fn shape(&mut self) -> Result<(Shape, Layout)> {
        self.shape_within(0)
    }

    fn shape_within(&mut self, depth: usize) -> Result<(Shape, Layout)> {
        if !self.at_shape() {
            return Err(self.expected("a shape"));
        }
        if self.at("(") {
            if depth == Shape::MAX_NESTING {
                return Err(self.error(format!("tuples are nested more than {depth} deep")));
            }
            let parts: Vec<_> = self.list(["(", ")"], |scanner| Ok(scanner.shape_within(depth + 1)?.0))?;
            return Ok((Shape::tuple(parts), Layout::default()));
        }
        let name = self.name("an element type")?;
        if name == "token" {
            self.expect("[")?;
            return self.expect("]").map(|()| (Shape::Token, Layout::default()));
        }
        let element = ElementType::ALL.iter().find(|element| element.name() == name);
        let element =
            element.ok_or_else(|| self.source.error(name, format!("the element type `{name}` is unknown")))?;
        let mut array = ArrayShape::scalar(*element);
        self.each(["[", "]"], |scanner| scanner.dimension(&mut array))?;
        if !array.is_within_limits() {
            return Err(self
                .source
                .error(name, format!("{array} has more than {} elements", ArrayShape::MAX_ELEMENTS)));
        }
        let layout = if self.at_layout() { self.layout(&mut array)? } else { Layout::default() };
        Ok((array.into(), layout))
    }

    fn dimension(&mut self, array: &mut ArrayShape) -> Result<()> {
        if array.rank() == ArrayShape::MAX_RANK {
            return Err(self.error(format!("an array has more than {} dimensions", ArrayShape::MAX_RANK)));
        }
        if self.at("?") {
            return Err(self.error("this dimension has neither a size nor a bound"));
        }
        array.bounded |= u64::from(self.eat("<=")) << array.rank();
        array.dims.push(self.integer()?);
        Ok(())
    }

    /// A brace after a signature opens a body.
    fn at_layout(&self) -> bool {
        let mut inside = *self;
        inside.eat("{") && (inside.at_digit() || inside.at(":") || inside.at("}"))
    }

    /// `{1,0:T(8,128)S(5)}`
    fn layout(&mut self, array: &mut ArrayShape) -> Result<Layout> {
        let (start, mut layout) = (*self, Layout::default());
        self.expect("{")?;
        while self.at_digit() {
            layout.major_to_minor.push(self.integer()?);
            self.eat(",");
        }
        let order = &mut layout.major_to_minor;
        order.reverse();
        if order.len() != array.rank() || !array.dimensions_except(&[order]).is_empty() {
            return Err(start.error(format!("this layout must name each dimension of {array} once")));
        }
        if order.is_sorted() {
            order.clear();
        }
        if self.eat(":") && !self.at("}") {
            let mut details = self.source.scan(self.value()?);
            while !details.rest.is_empty() {
                match details.take_while(|byte| byte != b'(') {
                    "S" => {
                        let space: Dims = details.list(["(", ")"], Self::integer)?;
                        array.memory = if *space == [HOST_SPACE] { MemorySpace::Host } else { MemorySpace::Device };
                    }
                    tag => {
                        // `E` is the width of an element.
                        layout.is_tiled |= tag != "E";
                        details.each(["(", ")"], |scanner| scanner.value().map(drop))?;
                    }
                }
            }
        }
        self.expect("}").map(|()| layout)
    }
}
