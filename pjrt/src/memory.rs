//! `PJRT_Memory`. Both kinds of host memory are pinned. On the CPU all three differ only in name.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use xlift::MemorySpace;

use crate::abi::{List, Query, Ref, Text};
use crate::client::Device;
use crate::error::{Error, Result};
use crate::lock;

pub const KINDS: [&str; 3] = ["device", "pinned_host", "unpinned_host"];

#[repr(C)]
pub struct Memory {
    methods: &'static Methods,
    pub device: Ref<Device>,
    kind: usize,
    attachments: Mutex<Vec<Attachment>>,
}

impl Memory {
    /// The position in [`KINDS`] of the default.
    pub const DEVICE: usize = 0;

    /// The position of a kind in [`KINDS`].
    pub fn kind_named(name: &str) -> Result<usize> {
        let unknown = || Error::invalid(format!("there is no memory kind `{name}`: xlift has {}", KINDS.join(", ")));
        KINDS.iter().position(|&kind| kind == name).ok_or_else(unknown)
    }

    pub fn space(&self) -> MemorySpace {
        MemorySpace::of_kind(KINDS[self.kind]).unwrap_or_default()
    }

    pub fn new(device: Ref<Device>, kind: usize) -> Self {
        Self { methods: &METHODS, device, kind, attachments: Mutex::default() }
    }
}

type Destructor = Option<extern "C" fn(Ref<c_void>)>;

/// Something of the caller's that lives as long as a memory.
struct Attachment {
    key: usize,
    data: Ref<c_void>,
    destructor: Destructor,
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.destructor.inspect(|destroy| destroy(self.data));
    }
}

/// `PJRT_Memory_FunctionTable`.
#[repr(C)]
struct Methods {
    size: usize,
    extensions: Ref<c_void>,
    instance_size: usize,
    get: extern "C" fn(&Memory, usize) -> Ref<c_void>,
    set: extern "C" fn(&Memory, usize, Ref<c_void>, Destructor),
}

static METHODS: Methods = {
    extern "C" fn get(memory: &Memory, key: usize) -> Ref<c_void> {
        lock(&memory.attachments).iter().find(|attached| attached.key == key).map_or(Ref::NULL, |found| found.data)
    }
    extern "C" fn set(memory: &Memory, key: usize, data: Ref<c_void>, destructor: Destructor) {
        let mut attachments = lock(&memory.attachments);
        attachments.retain(|attached| attached.key != key);
        attachments.push(Attachment { key, data, destructor });
    }
    Methods { size: size_of::<Methods>(), extensions: Ref::NULL, instance_size: size_of::<&Methods>(), get, set }
};

pub fn id(args: &mut Query<Memory, c_int>) -> Result {
    args.reply(|memory| memory.kind as c_int)
}

pub fn kind(args: &mut Query<Memory, Text>) -> Result {
    args.reply(|memory| Text::text(KINDS[memory.kind]))
}

pub fn devices(args: &mut Query<Memory, List<Ref<Device>>>) -> Result {
    args.try_reply(|memory| Ok(memory.device.get()?.devices()))
}
