//! The host's side of the calls that bounded arrays compile to.

use xlift_hlo::bounds::{INFEED_CALL, OUTFEED_CALL, SIZE_ERROR_CALL, carrier, feed_shapes, size_error};
use xlift_hlo::op::CustomCall;
use xlift_hlo::{ArrayShape, Literal, Location, Result};
use xlift_transfer::{FeedArray, FeedItem, HostArray, check_shapes};

use crate::RunContext;

/// Performs the call, if it is one of those.
pub(crate) fn perform(
    context: &RunContext,
    call: &CustomCall,
    location: &Location,
    arguments: &[Literal],
) -> Option<Result<Vec<Literal>>> {
    Some(match (&*call.target, arguments) {
        (SIZE_ERROR_CALL, [first, second]) => {
            Err(size_error(str::from_utf8(&call.config).ok()?, [first, second].map(|size| size.integer(0)), location))
        }
        (INFEED_CALL, []) => infeed(context, call, location, &feed_shapes(&call.config)?),
        (OUTFEED_CALL, _) => {
            let item = feed_shapes(&call.config)?.iter().zip(arguments).map(from_carrier).collect::<Result<FeedItem>>();
            item.and_then(|item| context.outfeed(location, &item)).map(|()| Vec::new())
        }
        _ => return None,
    })
}

fn infeed(context: &RunContext, call: &CustomCall, location: &Location, shapes: &[ArrayShape]) -> Result<Vec<Literal>> {
    let carriers =
        shapes.iter().zip(&*context.infeed(location, shapes)?).map(to_carrier).collect::<Result<Vec<_>>>()?;
    check_shapes("the infeed gives", carriers.iter().map(Literal::shape), call.result.arrays()).map(|()| carriers)
}

fn to_carrier((shape, array): (&ArrayShape, &FeedArray)) -> Result<Literal> {
    if shape.bounded == 0 {
        return array.to_literal();
    }
    let array = HostArray::packed(array.shape(), array.device_bytes())?.within(shape)?;
    Literal::fill(carrier(shape), |bytes| array.write(bytes))
}

fn from_carrier((shape, carrier): (&ArrayShape, &Literal)) -> Result<FeedArray> {
    if shape.bounded == 0 {
        FeedArray::from_literal(carrier)
    } else {
        FeedArray::from_device_bytes(shape, carrier.bytes())
    }
}
