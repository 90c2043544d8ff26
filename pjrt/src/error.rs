//! `PJRT_Error`.

use std::ffi::c_void;
use std::fmt;

use crate::abi::{Action, Destroy, Out, Owned, Query, Ref, Text};

pub type Result<T = ()> = std::result::Result<T, Box<Error>>;

/// A status code of Abseil.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Code(u32);

impl Code {
    pub const CANCELLED: Self = Self(1);
    pub const INVALID_ARGUMENT: Self = Self(3);
    pub const DEADLINE_EXCEEDED: Self = Self(4);
    pub const RESOURCE_EXHAUSTED: Self = Self(8);
    pub const UNIMPLEMENTED: Self = Self(12);
    pub const INTERNAL: Self = Self(13);
}

#[repr(C)]
pub struct Error {
    methods: &'static Methods,
    pub code: Code,
    pub message: String,
}

/// `PJRT_Error_FunctionTable`, by which a caller may read an error without the plugin's table.
#[repr(C)]
struct Methods {
    size: usize,
    instance_size: usize,
    extensions: Ref<c_void>,
    destroy: extern "C" fn(Owned<Error>),
    message: extern "C" fn(&Error, &mut Out<*const u8>, &mut Out<usize>),
    code: extern "C" fn(&Error) -> Code,
    for_each_payload: extern "C" fn(&Error, *const c_void, *mut c_void),
}

static METHODS: Methods = {
    extern "C" fn message(error: &Error, text: &mut Out<*const u8>, length: &mut Out<usize>) {
        text.set(error.message.as_ptr());
        length.set(error.message.len());
    }
    extern "C" fn code(error: &Error) -> Code {
        error.code
    }
    extern "C" fn for_each_payload(_: &Error, _: *const c_void, _: *mut c_void) {}
    let (size, instance_size) = (size_of::<Methods>(), size_of::<&Methods>());
    Methods { size, instance_size, extensions: Ref::NULL, destroy: Owned::free, message, code, for_each_payload }
};

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { methods: &METHODS, code, message: message.into() })
    }

    pub fn invalid(message: impl Into<String>) -> Box<Self> {
        Self::new(Code::INVALID_ARGUMENT, message)
    }

    pub fn unimplemented(message: impl Into<String>) -> Box<Self> {
        Self::new(Code::UNIMPLEMENTED, message)
    }

    /// An outcome as C has it: null for success.
    pub fn status(outcome: Result) -> Owned<Self> {
        outcome.map_or_else(Owned::from, |()| Owned::NULL)
    }
}

impl From<xlift::Error> for Box<Error> {
    fn from(error: xlift::Error) -> Self {
        use xlift::Error::*;
        let code = match error {
            Syntax { .. } | InvalidOp { .. } | InvalidArgument(_) | File { .. } => Code::INVALID_ARGUMENT,
            Unsupported { .. } => Code::UNIMPLEMENTED,
            OutOfMemory { .. } => Code::RESOURCE_EXHAUSTED,
            TimedOut(_) => Code::DEADLINE_EXCEEDED,
            Cancelled => Code::CANCELLED,
            _ => Code::INTERNAL,
        };
        Error::new(code, error.to_string())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.code, self.message)
    }
}

/// In C this returns nothing, so it cannot refuse anything.
pub extern "C" fn destroy(args: &mut Destroy<Error>) {
    drop(args.subject.take());
}

/// In C this returns nothing too.
pub extern "C" fn message(args: &mut Query<Error, Text>) {
    args.answer.set(args.subject.optional().map_or(Text::EMPTY, |error| Text::text(&error.message)));
}

pub fn code(args: &mut Query<Error, Code>) -> Result {
    args.reply(|error| error.code)
}

/// No error has a payload.
pub fn for_each_payload(_: &mut Action<Error>) -> Result {
    Ok(())
}
