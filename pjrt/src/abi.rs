//! The vocabulary of the C structs.
//!
//! A value of these types comes either from the caller, who keeps its pointers valid as the C header demands, or from
//! a reference to something that lives as long as the header promises. That is why reading one is safe.

#[cfg(test)]
mod tests;

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::{ptr, slice};

use crate::error::{Error, Result};

const _: () = assert!(size_of::<usize>() == size_of::<i64>(), "dimensions are handed over as they are stored");

/// A C struct that starts with its own size. Only the fields up to the last one in use are declared, so both older and
/// newer callers are served.
pub trait Versioned: Sized {
    /// The offset of each field after the header, and then the end of the last.
    const BOUNDS: &[usize];
    /// The smallest `struct_size` that holds every field.
    const SIZE: usize = Self::BOUNDS[Self::BOUNDS.len() - 1];
}

/// Declares [`Versioned`] structs, each with a [`Header`] before its fields.
macro_rules! structs {
    ($($(#[$meta:meta])* struct $name:ident $(<$($parameter:ident),*>)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[repr(C)]
        pub struct $name $(<$($parameter),*>)? { pub header: $crate::abi::Header, $(pub $field: $type),* }

        impl $(<$($parameter),*>)? $crate::abi::Versioned for $name $(<$($parameter),*>)? {
            const BOUNDS: &[usize] = &[$(std::mem::offset_of!(Self, $field),)* {
                let ends = [size_of::<$crate::abi::Header>() $(, std::mem::offset_of!(Self, $field) + size_of::<$type>())*];
                ends[ends.len() - 1]
            }];
        }
    )*};
}
pub(crate) use structs;

structs! {
    /// The arguments of a function that needs none.
    struct Nothing {}
    /// The arguments of a function that acts on one object.
    struct Action<T> { subject: Ref<T> }
    /// The arguments of a function that frees one object.
    struct Destroy<T> { subject: Owned<T> }
    /// The arguments of a function that asks one thing of one object.
    struct Query<T, A> { subject: Ref<T>, answer: Out<A> }
}

impl<T, A> Query<T, A> {
    /// Answers with what `find` makes of the object.
    pub fn reply(&mut self, find: impl FnOnce(&T) -> A) -> Result {
        self.try_reply(|subject| Ok(find(subject)))
    }

    /// Answers with what `find` makes of the object, unless it fails.
    pub fn try_reply(&mut self, find: impl FnOnce(&T) -> Result<A>) -> Result {
        self.answer.set(find(self.subject.get()?)?);
        Ok(())
    }
}

/// Frees an object of type `T`, or does nothing for null.
pub fn destroy<T>(args: &mut Destroy<T>) -> Result {
    drop(args.subject.take());
    Ok(())
}

/// How almost every struct starts.
#[repr(C)]
pub struct Header {
    size: usize,
    extensions: Ref<c_void>,
}

impl Header {
    pub const fn new(size: usize, extensions: Ref<c_void>) -> Self {
        Self { size, extensions }
    }
}

/// A link in the list of a plugin's extensions.
#[repr(C)]
pub struct Extension {
    pub size: usize,
    pub kind: u32,
    pub next: Ref<c_void>,
}

/// A field that the plugin fills.
#[repr(transparent)]
pub struct Out<T>(MaybeUninit<T>);

impl<T> Out<T> {
    pub fn set(&mut self, value: T) {
        self.0.write(value);
    }
}

/// A field that the plugin does not read.
pub type Unused<T = usize> = MaybeUninit<T>;

/// A borrowed pointer, which may be null.
#[repr(transparent)]
pub struct Ref<T>(*const T);

// SAFETY: it gives out only a `&T`, and these are the bounds of that.
unsafe impl<T: Sync> Send for Ref<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Ref<T> {}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> Ref<T> {
    pub const NULL: Self = Self(ptr::null());

    pub const fn to(target: *const T) -> Self {
        Self(target)
    }

    pub const fn erased(self) -> Ref<c_void> {
        Ref(self.0.cast())
    }

    pub fn as_ptr(self) -> *const T {
        self.0
    }

    pub fn optional(&self) -> Option<&T> {
        // SAFETY: it is null or points to a live `T`, by the module's rule.
        unsafe { self.0.as_ref() }
    }

    pub fn get(&self) -> Result<&T> {
        self.optional().ok_or_else(|| Error::invalid(format!("a pointer to {} is null", std::any::type_name::<T>())))
    }
}

impl<T: Versioned> Ref<T> {
    /// Refuses a struct from a caller too old to have every field, before any reference to the whole of it is made.
    pub fn checked(&self) -> Result<&T> {
        let size = Ref::to(self.0.cast::<Header>()).get()?.size;
        if size < T::SIZE {
            return Err(Error::invalid(format!("a struct_size is {size}, but xlift needs {} or more", T::SIZE)));
        }
        self.get()
    }
}

/// A pointer to an object of the plugin's that its holder has to free, which may be null. Any thread may use it.
#[repr(transparent)]
pub struct Owned<T>(*mut T);

impl<T> Owned<T> {
    pub const NULL: Self = Self(ptr::null_mut());

    pub fn as_ptr(&self) -> *const T {
        self.0
    }

    /// Takes the object back from the caller.
    pub fn take(&mut self) -> Option<Box<T>> {
        let pointer = mem::replace(&mut self.0, ptr::null_mut());
        // SAFETY: the pointer came from a box, its holder has given it up, and no copy of it is left here.
        (!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer) })
    }

    /// The deleter that goes with such a pointer.
    pub extern "C" fn free(mut self) {
        drop(self.take());
    }
}

impl<T: Send + Sync> Owned<T> {
    pub fn new(value: T) -> Self {
        Box::new(value).into()
    }

    /// An object that points into itself. `make` is told where it will be, and must not read there.
    pub fn cyclic(make: impl FnOnce(*const T) -> T) -> Self {
        let place = Box::into_raw(Box::<T>::new_uninit()).cast::<T>();
        let value = make(place);
        // SAFETY: the place was allocated for a `T`, and nothing has used it.
        unsafe { place.write(value) };
        Self(place)
    }
}

impl<T: Send + Sync> From<Box<T>> for Owned<T> {
    fn from(value: Box<T>) -> Self {
        Self(Box::into_raw(value))
    }
}

/// A borrowed pointer and the count that follows it.
#[repr(C)]
pub struct List<T> {
    pub first: Ref<T>,
    length: usize,
}

/// A string that need not end with a zero.
pub type Text = List<u8>;

impl<T> List<T> {
    pub const EMPTY: Self = Self::new(Ref::NULL, 0);

    pub const fn new(first: Ref<T>, length: usize) -> Self {
        Self { first, length }
    }

    pub const fn of(items: &[T]) -> Self {
        Self::new(Ref::to(items.as_ptr()), items.len())
    }

    /// The items, which are none behind a null pointer.
    pub fn items(&self) -> &[T] {
        // SAFETY: it points to that many live items, by the module's rule.
        if self.first.0.is_null() { &[] } else { unsafe { slice::from_raw_parts(self.first.0, self.length) } }
    }
}

impl Text {
    pub const fn text(text: &str) -> Self {
        Self::of(text.as_bytes())
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(self.items()).into_owned()
    }
}

/// A count and the pointer that follows it.
#[repr(C)]
pub struct Counted<T>(usize, Ref<T>);

impl<T> Counted<T> {
    pub const EMPTY: Self = Self(0, Ref::NULL);

    pub fn of(items: &[T]) -> Self {
        Self(items.len(), Ref::to(items.as_ptr()))
    }
}

/// Items that stay valid until the caller passes the handle to the deleter.
#[repr(C)]
pub struct Loan<T>(List<T>, Owned<Vec<T>>, extern "C" fn(Owned<Vec<T>>));

impl<T: Send + Sync> From<Vec<T>> for Loan<T> {
    fn from(items: Vec<T>) -> Self {
        Self(List::of(&items), Owned::new(items), Owned::free)
    }
}

structs! {
    /// An option or an attribute. `value` holds a scalar or points to `length` items, according to `kind`.
    struct NamedValue { name: Text, kind: u32, value: Value, length: usize }
}

#[repr(C)]
pub union Value {
    text: Ref<u8>,
    integers: Ref<i64>,
    float: f32,
}

impl NamedValue {
    const TEXT: u32 = 0;
    const INTEGERS: u32 = 2;
    const FLOAT: u32 = 3;

    const fn new(name: &'static str, kind: u32, value: Value, length: usize) -> Self {
        Self { header: Header::new(Self::SIZE, Ref::NULL), name: Text::text(name), kind, value, length }
    }

    pub const fn integers(name: &'static str, values: &'static [i64]) -> Self {
        Self::new(name, Self::INTEGERS, Value { integers: Ref::to(values.as_ptr()) }, values.len())
    }

    pub fn float(name: &'static str, float: f32) -> Self {
        Self::new(name, Self::FLOAT, Value { float }, 1)
    }

    /// The value, which must be a string.
    pub fn to_text(&self) -> Result<String> {
        if self.kind != Self::TEXT {
            return Err(Error::invalid(format!("the option `{}` must be a string", self.name.to_text())));
        }
        // SAFETY: the kind says which field is in use.
        Ok(Text::new(unsafe { self.value.text }, self.length).to_text())
    }
}
