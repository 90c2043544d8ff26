//! Performing a host call on arrays in the form that they have on a device.

use xlift_hlo::op::Communication;
use xlift_hlo::{Error, Op, Outside, Result};
use xlift_transfer::{FeedArray, FeedItem, packing};

use super::HostCall;
use crate::RunContext;

impl HostCall {
    /// Makes the call, given the bytes of each argument or the reason that there are none. It is done with those before
    /// it gives `write` the number and the bytes of each result, so a result may share an argument's buffer.
    pub fn perform<'a>(
        &self,
        context: &RunContext,
        arguments: Result<impl Iterator<Item = &'a [u8]>>,
        mut write: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Self { op, location, results, .. } = self;
        let arguments = arguments.map(|bytes| self.arguments.iter().map(|(_, shape)| shape).zip(bytes));
        let array = |(shape, bytes)| FeedArray::from_device_bytes(shape, bytes);
        let literal = |(shape, bytes)| packing::to_literal(shape, bytes);
        let item = match op {
            Op::Communicate(exchange) => match **exchange {
                Communication::Infeed(_) => context.infeed(location, results.iter().map(|(_, shape)| shape))?,
                Communication::Outfeed => {
                    return context.outfeed(location, &arguments?.map(array).collect::<Result<FeedItem>>()?);
                }
                _ => {
                    let literals = arguments?.map(literal).collect::<Result<Vec<_>>>()?;
                    FeedItem::from_literals(&context.communicate(exchange, location, &literals)?)?
                }
            },
            Op::CustomCall(call) if let Some(answer) = context.attended(call) => {
                answer(arguments.and_then(|arguments| arguments.map(array).collect()))?
            }
            Op::CustomCall(call) => {
                let literals = arguments?.map(literal).collect::<Result<Vec<_>>>()?;
                FeedItem::from_literals(&context.call(call, location, &literals)?)?
            }
            _ => return Err(Error::Internal(format!("the host cannot perform {} at {location}", op.name()))),
        };
        item.iter().enumerate().try_for_each(|(number, array)| write(number, array.device_bytes()))
    }
}
