//! The attributes of the larger ops.

use std::sync::Arc;

use super::site::Site;
use crate::op::*;
use crate::text::parse::{Attributes, Scanner};
use crate::{ArrayShape, Dims, ElementKind, ElementType, Result};

pub fn comparison(site: &Site, element: ElementType) -> Result<Comparison> {
    let direction = site.attributes.required("direction", |value| value.choice(Direction::ALL, Direction::name))?;
    let types: &[&str] = match element.kind() {
        ElementKind::Float => &["FLOAT", "TOTALORDER"],
        ElementKind::Complex => &["FLOAT"],
        ElementKind::Signed => &["SIGNED"],
        ElementKind::Unsigned | ElementKind::Pred => &["UNSIGNED"],
    };
    let ty = site.attributes.optional("type", |value| value.choice(types, |name| name))?;
    let order = site.attributes.optional("order", |value| value.choice(&["PARTIAL", "TOTAL"], |name| name))?;
    Ok(Comparison {
        direction,
        total_order: element.is_float() && (ty == Some("TOTALORDER") || order == Some("TOTAL")),
    })
}

/// `{[0:4], [1:9:2]}`
pub fn slice(scanner: &mut Scanner) -> Result<Vec<SliceRange>> {
    scanner.list(["{", "}"], |scanner| {
        scanner.expect("[")?;
        let start = scanner.integer()?;
        scanner.expect(":")?;
        let limit = scanner.integer()?;
        let stride = if scanner.eat(":") { scanner.integer()? } else { 1 };
        scanner.expect("]").map(|()| SliceRange { start, limit, stride })
    })
}

/// An item for each dimension, with an `x` between them. `item` is given the dimension's number.
fn per_dimension<T>(scanner: &mut Scanner, mut item: impl FnMut(&mut Scanner, usize) -> Result<T>) -> Result<Vec<T>> {
    let mut items = vec![item(scanner, 0)?];
    while scanner.eat("x") {
        items.push(item(scanner, items.len())?);
    }
    Ok(items)
}

/// `1_-2`
fn edges(scanner: &mut Scanner) -> Result<(i64, i64)> {
    let low = scanner.integer()?;
    scanner.expect("_")?;
    Ok((low, scanner.integer()?))
}

/// `0_1x-1_2_3`
pub fn padding(scanner: &mut Scanner) -> Result<Vec<Padding>> {
    per_dimension(scanner, |scanner, _| {
        let (low, high) = edges(scanner)?;
        Ok(Padding { low, high, interior: if scanner.eat("_") { scanner.integer()? } else { 0 } })
    })
}

/// `window={size=3x3 pad=1_1x0_0}`
pub fn window(attributes: &Attributes) -> Result<Vec<WindowDimension>> {
    // Inference refuses this size, unless a field replaces it.
    let unset = WindowDimension::of_size(0);
    let mut window = Vec::new();
    let read_field = |name, scanner: &mut Scanner| {
        let updated = per_dimension(scanner, |scanner, number| {
            let mut dimension = window.get(number).copied().unwrap_or(unset);
            window_field(name, scanner, &mut dimension).map(|()| dimension)
        })?;
        if !window.is_empty() && updated.len() != window.len() {
            let reason = format!("`{name}` must have as many entries as the field before it: {}", window.len());
            return Err(scanner.source.error(name, reason));
        }
        window = updated;
        Ok(())
    };
    attributes.optional("window", |scanner| scanner.fields(read_field))?;
    Ok(window)
}

fn window_field(name: &str, scanner: &mut Scanner, dimension: &mut WindowDimension) -> Result<()> {
    match name {
        "size" => dimension.size = scanner.integer()?,
        "stride" => dimension.stride = scanner.integer()?,
        "pad" => (dimension.padding.low, dimension.padding.high) = edges(scanner)?,
        "lhs_dilate" => dimension.padding.interior = scanner.integer::<std::num::NonZeroUsize>()?.get() - 1,
        "rhs_dilate" => dimension.dilation = scanner.integer()?,
        "rhs_reversal" => dimension.reversed = scanner.integer::<u8>()? != 0,
        _ => return Err(scanner.source.error(name, format!("a window has no field `{name}`"))),
    }
    Ok(())
}

pub fn indexing(attributes: &Attributes, names: [&str; 5]) -> Result<Arc<IndexingDimensions>> {
    let [window, collapsed, indexed, operand_batch, indices_batch] = names.map(|name| attributes.dims(name));
    Ok(Arc::new(IndexingDimensions {
        window: window?,
        collapsed: collapsed?,
        indexed: indexed?,
        operand_batch: operand_batch?,
        indices_batch: indices_batch?,
        index_vector: attributes.integer("index_vector_dim")?,
        in_order: attributes.flag("in_order")?,
    }))
}

pub fn dot(site: &Site) -> Result<Dot> {
    let attributes = site.attributes;
    // It allows less precision than xlift gives.
    attributes.ignore(&["algorithm"]);
    Ok(Dot {
        batch: [attributes.dims("lhs_batch_dims")?, attributes.dims("rhs_batch_dims")?],
        contracting: [attributes.dims("lhs_contracting_dims")?, attributes.dims("rhs_contracting_dims")?],
        element: site.array()?.element,
    })
}

pub fn convolution(site: &Site) -> Result<Convolution> {
    let attributes = site.attributes;
    attributes.ignore(&["algorithm", "convolution_kind"]);
    let [input, kernel, output] = attributes.required("dim_labels", |scanner| {
        let input = labels(scanner, "b", "f")?;
        scanner.expect("_")?;
        let kernel = labels(scanner, "o", "i")?;
        scanner.expect("->")?;
        Ok([input, kernel, labels(scanner, "b", "f")?])
    })?;
    let groups = |name| attributes.optional(name, Scanner::integer).map(|count| count.unwrap_or(1));
    let (feature_groups, batch_groups) = (groups("feature_group_count")?, groups("batch_group_count")?);
    let (window, element) = (window(attributes)?, site.array()?.element);
    Ok(Convolution { window, input, kernel, output, feature_groups, batch_groups, element })
}

/// The role of each dimension, as in `b01f`, with brackets around a spatial dimension's number from 10 on.
fn labels(scanner: &mut Scanner, batch: &str, feature: &str) -> Result<ConvolutionLayout> {
    const DIGITS: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
    // The batch, the feature, and then the spatial dimensions.
    let (start, mut roles) = (*scanner, Dims::new());
    while roles.len() < ArrayShape::MAX_RANK {
        if let Some(role) = [batch, feature].into_iter().chain(DIGITS).position(|label| scanner.eat(label)) {
            roles.push(role);
        } else if scanner.eat("[") {
            roles.push(usize::from(scanner.integer::<u8>()?) + 2);
            scanner.expect("]")?;
        } else {
            break;
        }
    }
    let places: Option<Dims> = (0..roles.len()).map(|role| roles.iter().position(|&known| known == role)).collect();
    match places.as_deref() {
        Some(&[batch, feature, ref spatial @ ..]) => Ok(ConvolutionLayout { batch, feature, spatial: spatial.into() }),
        _ => Err(start.error(format!("these labels must name `{batch}`, `{feature}` and each spatial dimension once"))),
    }
}

pub fn triangular_solve(attributes: &Attributes) -> Result<TriangularSolve> {
    let transposition =
        attributes.optional("transpose_a", |value| value.choice(Transposition::ALL, Transposition::name));
    Ok(TriangularSolve {
        left_side: attributes.flag("left_side")?,
        lower: attributes.flag("lower")?,
        unit_diagonal: attributes.flag("unit_diagonal")?,
        transposition: transposition?.unwrap_or(Transposition::None),
    })
}
