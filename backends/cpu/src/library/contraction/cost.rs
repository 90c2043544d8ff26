//! About how many cycles a product takes on one thread. It picks among the ways to compute it, and sizes the tasks.

use super::blocking::{Blocking, Kernel, Left, Right};
use super::inner::{TILE_COLUMNS, tile_rows};
use super::kernel::{FEW_SUMS, TILE_ROWS};
use super::problem::Problem;
use super::routines::Routines;
use super::walk::Walk;

/// What a matrix costs however small it is.
const SETUP: f64 = 100.0;
/// Two FMAs start in each cycle, but each of a sum's FMAs waits this long for the one before.
const LATENCY: f64 = 4.0;
/// The cycles for each vector of a copy: as it is, for each further window that it is picked from, and transposed.
const COPY: f64 = 1.5;
const WINDOW: f64 = 5.0;
const TRANSPOSE: f64 = 3.0;
/// The cycles to work out how to load a vector whose lanes are not adjacent.
const PICKING_SETUP: f64 = 60.0;

/// The cycles for each element of a copy to or from a form in which the indices of `across` are adjacent.
pub(super) fn copy(across: &Walk, along: &Walk, lanes: usize) -> f64 {
    let picked = |walk: &Walk| (COPY + WINDOW * (walk.windows(lanes) - 1.0)) / walk.len().min(lanes) as f64;
    let (filled, lines) = (across.len().min(lanes) as f64, along.len() as f64);
    let transposed = TRANSPOSE * along.len().next_multiple_of(lanes) as f64 / lines;
    let setup = if across.run() >= across.len().min(lanes) { 0.0 } else { PICKING_SETUP / lines };
    picked(across).min(picked(along) + transposed / filled) + setup / filled
}

pub(super) fn cycles(problem: &Problem, blocking: &Blocking, routines: &Routines) -> usize {
    let (Problem { lhs, rhs, result, .. }, lanes) = (problem, routines.lanes);
    let (rows, columns, depth) = (problem.rows as f64, problem.columns as f64, problem.depth as f64);
    let (blocks, vectors) = (problem.depth.div_ceil(blocking.depth) as f64, problem.columns.div_ceil(lanes) as f64);
    let arithmetic = match blocking.kernel {
        Kernel::Outer => {
            let tiles = (problem.rows.div_ceil(TILE_ROWS) * problem.columns.div_ceil(blocking.panel)) as f64;
            let chains =
                if blocking.interleaves && problem.rows * blocking.panel <= FEW_SUMS * lanes { 2.0 } else { 1.0 };
            depth / routines.group as f64 * (rows * vectors / 2.0).max(LATENCY * tiles / chains)
                + blocks * rows * vectors
        }
        Kernel::Inner => {
            let run = if blocking.rhs == Right::InPlace { rhs.rows.run() } else { problem.depth };
            let steps = (problem.depth / run * run.div_ceil(lanes)) as f64;
            let tiles = problem.rows.div_ceil(tile_rows(routines.tile_vectors)) as f64;
            let step = (rows * TILE_COLUMNS as f64 / 2.0).max(LATENCY * tiles);
            let across_lanes = TRANSPOSE * lanes as f64 * vectors * rows * blocks;
            problem.columns.div_ceil(TILE_COLUMNS) as f64 * steps * step + across_lanes
        }
    };
    let left = match blocking.lhs {
        Left::InPlace if lhs.columns.step() == 1 => 0.0,
        Left::InPlace => COPY / lanes as f64,
        Left::Rows => copy(&lhs.columns, &lhs.rows, lanes),
        Left::Columns => copy(&lhs.rows, &lhs.columns, lanes),
    };
    let right = match (blocking.rhs, blocking.kernel) {
        (Right::InPlace | Right::Beforehand, _) => 0.0,
        (_, Kernel::Inner) => copy(&rhs.rows, &rhs.columns, lanes),
        (_, Kernel::Outer) => copy(&rhs.columns, &rhs.rows, lanes),
    };
    let sums = if result.columns.is_contiguous_by(blocking.panel) {
        0.0
    } else {
        2.0 * copy(&result.columns, &result.rows, lanes)
    };
    let copies = rows * depth * left + depth * columns * right + rows * columns * sums;
    (problem.batch as f64 * (SETUP + arithmetic + copies)) as usize
}
