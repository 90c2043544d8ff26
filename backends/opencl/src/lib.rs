//! The OpenCL backend of xlift: an OpenCL C printer and a driver binding.
