//! How data moves between the host and xlift's devices.
