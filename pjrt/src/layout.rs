//! Layouts. Every array is row-major, so its rank decides its layout.

use std::sync::LazyLock;

use xlift::ArrayShape;

use crate::abi::{Action, Header, List, Loan, Out, Query, Ref, Unused, structs};
use crate::buffer::Buffer;
use crate::element::BufferType;
use crate::error::{Error, Result};

/// A `PJRT_Layouts_MemoryLayout`, as HLO text spells it. Each lives for ever.
pub struct Layout(String);

impl Layout {
    pub fn row_major(rank: usize) -> Ref<Self> {
        static BY_RANK: LazyLock<Vec<Layout>> = LazyLock::new(|| {
            let order = |rank| (0..rank).rev().map(|dimension: usize| dimension.to_string()).collect::<Vec<_>>();
            (0..=ArrayShape::MAX_RANK).map(|rank| Layout(format!("{{{}}}", order(rank).join(",")))).collect()
        });
        BY_RANK.get(rank).map_or(Ref::NULL, |layout| Ref::to(layout))
    }
}

structs! {
    /// A `PJRT_Buffer_MemoryLayout`. `order` holds strides instead unless the kind is tiled.
    struct Request { _inner: Unused<Header>, order: List<i64>, _tiles: Unused<[usize; 2]>, tile_count: usize, kind: u32 }
    struct Default { _client: Unused, _element: BufferType, dims: List<i64>, layout: Out<Ref<Layout>> }
}

/// Refuses a request for any layout but ours.
pub fn check_row_major(request: Ref<Request>, rank: usize) -> Result {
    const TILED: u32 = 0;
    let is_row_major = |request: &Request| {
        let descending = (0..rank as i64).rev();
        request.kind == TILED && request.tile_count == 0 && request.order.items().iter().copied().eq(descending)
    };
    if request.optional().is_none_or(is_row_major) {
        return Ok(());
    }
    Err(Error::unimplemented("xlift has only the row-major layout"))
}

pub fn destroy(_: &mut Action<Layout>) -> Result {
    Ok(())
}

pub fn serialize(args: &mut Query<Layout, Loan<u8>>) -> Result {
    args.reply(|layout| layout.0.clone().into_bytes().into())
}

pub fn default(args: &mut Default) -> Result {
    let layout = Layout::row_major(args.dims.items().len());
    layout.optional().ok_or_else(|| Error::invalid("the array has too many dimensions"))?;
    args.layout.set(layout);
    Ok(())
}

pub fn of_buffer(args: &mut Query<Buffer, Ref<Layout>>) -> Result {
    args.reply(|buffer| Layout::row_major(buffer.shape.rank()))
}
