//! `PJRT_Client`. It has one device, so it also serves as the `PJRT_Device` and the `PJRT_DeviceDescription`.

use std::ffi::c_int;
use std::mem::offset_of;
use std::{array, slice};

use crate::abi::{Counted, List, Loan, NamedValue, Nothing, Out, Owned, Query, Ref, Text, Unused, structs};
use crate::error::{Error, Result};
use crate::memory::{KINDS, Memory};
use crate::options::check_one_device;

/// Programs come in this version of StableHLO, or an older one. It is the first with `fma`, `exp2` and `log2`.
const STABLEHLO_VERSION: &[i64] = &[1, 24, 0];

pub struct Client {
    pub xlift: xlift::Client,
    platform: String,
    label: String,
    device: Ref<Device>,
    memories: [Memory; KINDS.len()],
    memory_list: [Ref<Memory>; KINDS.len()],
}

pub type Device = Client;

impl Client {
    fn new(backend: &str) -> Result<Owned<Self>> {
        let platform = if backend == "cpu" { "xlift".to_owned() } else { format!("xlift_{backend}") };
        let xlift = xlift::Client::named(backend)?;
        Ok(Owned::cyclic(|place: *const Self| {
            let (device, memories) = (Ref::to(place), place.wrapping_byte_add(offset_of!(Self, memories)));
            Self {
                xlift,
                label: format!("{platform}:0"),
                platform,
                device,
                memories: array::from_fn(|kind| Memory::new(device, kind)),
                memory_list: array::from_fn(|kind| Ref::to(memories.cast::<Memory>().wrapping_add(kind))),
            }
        }))
    }

    pub fn devices(&self) -> List<Ref<Device>> {
        List::of(slice::from_ref(&self.device))
    }

    /// The memory of one of the [`KINDS`].
    pub fn memory(&self, kind: usize) -> Ref<Memory> {
        self.memory_list[kind]
    }

    /// Whether the host can read buffers where they are.
    pub fn is_on_host(&self) -> bool {
        matches!(self.xlift.backend_name(), "cpu" | "interp")
    }
}

structs! {
    struct Attributes { attributes: Out<List<NamedValue>> }
    struct Create { options: List<NamedValue>, _key_value_store: Unused<[usize; 4]>, client: Out<Owned<Client>> }
    struct Lookup { client: Ref<Client>, id: c_int, device: Out<Ref<Device>> }
    struct Assign { _client: Unused, replicas: c_int, partitions: c_int, room: usize, ids: *mut c_int }
}

pub fn initialize(_: &mut Nothing) -> Result {
    Ok(())
}

pub fn plugin_attributes(args: &mut Attributes) -> Result {
    static ATTRIBUTES: [NamedValue; 1] = [NamedValue::integers("stablehlo_current_version", STABLEHLO_VERSION)];
    args.attributes.set(List::of(&ATTRIBUTES));
    Ok(())
}

/// The option `backend` names one of xlift's. Callers add options of their own to every plugin's, which are ignored.
pub fn create(args: &mut Create) -> Result {
    let backend = args.options.items().iter().find(|option| option.name.items() == b"backend");
    args.client.set(Client::new(backend.map(NamedValue::to_text).transpose()?.as_deref().unwrap_or("cpu"))?);
    Ok(())
}

pub fn platform_name(args: &mut Query<Client, Text>) -> Result {
    args.reply(|client| Text::text(&client.platform))
}

pub fn platform_version(args: &mut Query<Client, Text>) -> Result {
    args.reply(|_| Text::text(concat!("xlift ", env!("CARGO_PKG_VERSION"))))
}

/// The number of the only process or device.
pub fn index(args: &mut Query<Client, c_int>) -> Result {
    args.reply(|_| 0)
}

pub fn devices(args: &mut Query<Client, List<Ref<Device>>>) -> Result {
    args.reply(Client::devices)
}

pub fn lookup_device(args: &mut Lookup) -> Result {
    if args.id != 0 {
        return Err(Error::invalid(format!("there is no device {}: xlift has one, numbered 0", args.id)));
    }
    args.device.set(args.client);
    Ok(())
}

pub fn assign_devices(args: &mut Assign) -> Result {
    check_one_device(args.replicas.into(), args.partitions.into())?;
    if args.room == 0 || args.ids.is_null() {
        return Err(Error::invalid("the device assignment has no room for a device"));
    }
    // SAFETY: it is not null, and the caller says that it has room for an id.
    unsafe { args.ids.write(0) };
    Ok(())
}

pub fn memories(args: &mut Query<Client, List<Ref<Memory>>>) -> Result {
    args.reply(|client| List::of(&client.memory_list))
}

pub fn default_memory(args: &mut Query<Device, Ref<Memory>>) -> Result {
    args.reply(|device| device.memory(Memory::DEVICE))
}

pub fn description(args: &mut Query<Device, Ref<Device>>) -> Result {
    args.reply(|device| device.device)
}

pub fn is_addressable(args: &mut Query<Device, bool>) -> Result {
    args.reply(|_| true)
}

pub fn device_kind(args: &mut Query<Device, Text>) -> Result {
    args.reply(|device| Text::text(device.xlift.backend_name()))
}

pub fn device_label(args: &mut Query<Device, Text>) -> Result {
    args.reply(|device| Text::text(&device.label))
}

pub fn device_attributes(args: &mut Query<Device, Loan<NamedValue>>) -> Result {
    args.reply(|_| Vec::new().into())
}

pub fn description_attributes(args: &mut Query<Device, Counted<NamedValue>>) -> Result {
    args.reply(|_| Counted::EMPTY)
}
