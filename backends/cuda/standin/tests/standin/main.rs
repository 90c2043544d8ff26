//! Drives the stand-in through `cudarc`, as a program would.

mod device;
mod faults;
mod graphs;
mod instructions;
mod streams;
mod warps;
