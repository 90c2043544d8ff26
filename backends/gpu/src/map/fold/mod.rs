//! Reductions, windows and scans: how their outputs and terms are shared among threads.
//!
//! The threads of one output are its *partners*. Each folds every so-many-th term, and then they merge their states in
//! a fixed order. If a grid would still have too few threads, a first pass folds *chunks* of the terms.

mod exchange;
mod write;

use xlift_codegen::kernel::{Analysis, AxisKind, Fold, Motion};
use xlift_hlo::passes::UNROLLED_TERMS;

use self::exchange::Partners;
use super::crew::Share;
use super::lanes::Lanes;
use super::space::Space;
use super::writer::Slots;
use super::{Job, WARP, points, power_within};
use crate::{Argument, Routine};

/// Neighbouring threads should load at least this many neighbouring items, or elements.
const RUN: usize = 8;
/// A thread that has more items than this to fold is slower than another launch.
const LONG_LOOP: usize = 32;

/// Which launch of a fold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Leaves the state of each chunk in the workspace.
    Chunks,
    /// Stores the results.
    Results,
}

/// The mapping of one fold.
#[derive(Clone)]
pub struct Folding<'a> {
    analysis: &'a Analysis<'a>,
    fold: &'a Fold,
    share: Share,
    /// The first axis of the terms.
    inner: usize,
    lanes: Lanes,
    outputs: Space,
    terms: Space,
    partners: Partners,
    chunks: usize,
    /// The items of the terms in a chunk: a multiple of the partners.
    chunk_items: usize,
    /// For each part of the state, where that of each chunk is kept.
    workspace: Vec<Argument>,
}

impl<'a> Folding<'a> {
    /// For a block that takes some rows.
    pub fn for_block(job: &Job, analysis: &'a Analysis<'a>, fold: &'a Fold, share: Share, threads: usize) -> Self {
        Self::new(job, analysis, fold, share, [threads; 3])
    }

    /// For as many blocks as it needs.
    pub fn for_grid(job: &Job, analysis: &'a Analysis<'a>, fold: &'a Fold, routine: &mut Routine) -> Self {
        let resident = job.capabilities.resident_threads;
        let mut this = Self::new(job, analysis, fold, Share::WHOLE, [job.block(), job.busy_threads(), resident]);
        let (threads, partners) = (this.threads(Pass::Results), this.partners.count);
        let rounds = this.chunk_items / partners;
        if fold.regrouping.is_some() && threads < job.busy_threads() && rounds > LONG_LOOP {
            // In the second pass, each thread loops over its part of the chunks.
            let chunks = (rounds / 4).min(resident / threads).min(partners * rounds.isqrt());
            this.chunk_items = rounds.div_ceil(chunks) * partners;
            this.chunks = this.terms.items().div_ceil(this.chunk_items);
            let states = this.chunks * this.outputs.items() * this.states();
            let bytes = |&part| states * Slots::bytes(analysis.nest.graph.ty(part));
            this.workspace = fold.start.iter().map(|part| routine.workspace(bytes(part))).collect();
        }
        this
    }

    /// A crew has blocks of `block` threads. It takes no lanes that leave it fewer than `busy`, and has use for `most`.
    fn new(
        job: &Job,
        analysis: &'a Analysis<'a>,
        fold: &'a Fold,
        share: Share,
        [block, busy, most]: [usize; 3],
    ) -> Self {
        let (nest, axes) = (analysis.nest, analysis.nest.axes.len());
        let inner = nest.axes.iter().take_while(|axis| axis.kind == AxisKind::Parallel).count();
        let count = |axes| Space::new(nest, axes, Lanes::ONE).items();
        let may_regroup = fold.regrouping.is_some() && count(inner..axes) > UNROLLED_TERMS;
        let is_along_terms = inner == 0 || spread(analysis, axes - 1) < spread(analysis, inner - 1);

        let work = if may_regroup || is_along_terms { points(nest) } else { count(0..inner) };
        let axis = if is_along_terms { axes - 1 } else { inner - 1 };
        let lanes =
            Lanes::adjacent(job, analysis, axis, share.of(work) / busy, nest.loaded()).dividing(analysis, share);
        let (outputs, terms) = (Space::new(nest, 0..inner, lanes), Space::new(nest, inner..axes, lanes));

        let (own, run) = (share.of(outputs.items()), (WARP / lanes.count).max(RUN));
        let mut partners =
            Partners { count: 1, distance: if is_along_terms { 1 } else { run.min(own.next_power_of_two()) } };
        // The partners of a scan exchange at every step, which pays only when they are neighbours.
        if may_regroup && (is_along_terms || nest.axes[inner].kind == AxisKind::Reduced) {
            let useful = power_within(most / own.next_multiple_of(partners.distance));
            let wanted = useful.max(if is_along_terms { run } else { 1 });
            partners.count = wanted.min(power_within(terms.items())).min(block / partners.distance);
        }
        let chunk_items = terms.items().next_multiple_of(partners.count);
        Self {
            analysis,
            fold,
            share,
            inner,
            lanes,
            outputs,
            terms,
            partners,
            chunks: 1,
            chunk_items,
            workspace: Vec::new(),
        }
    }

    pub fn name(&self) -> &'static str {
        if self.is_scan() { "scan" } else { "reduce" }
    }

    pub fn is_chunked(&self) -> bool {
        self.chunks > 1
    }

    fn is_scan(&self) -> bool {
        self.analysis.nest.axes[self.inner].kind == AxisKind::Ordered
    }

    /// How many states a thread carries: one for each lane if those are outputs.
    fn states(&self) -> usize {
        if self.lanes.axis < self.inner { self.lanes.count } else { 1 }
    }

    /// How many sets of partners each item of the outputs has in a pass.
    fn sets(&self, pass: Pass) -> usize {
        if pass == Pass::Chunks || self.is_scan() { self.chunks } else { 1 }
    }

    /// The threads that a crew has work for.
    pub fn threads(&self, pass: Pass) -> usize {
        let Partners { count, distance } = self.partners;
        (self.share.of(self.outputs.items()) * self.sets(pass)).next_multiple_of(distance) * count
    }
}

/// How much more memory the loads touch when neighbouring threads move along an axis.
fn spread(analysis: &Analysis, axis: usize) -> usize {
    let is_short = analysis.nest.axes[axis].extent < RUN && analysis.nest.axes[axis].kind != AxisKind::Parallel;
    let of_load = |(_, index)| match analysis.motion(index, Some(axis)) {
        Motion::Stride(0) => 0,
        Motion::Stride(stride) if !is_short => RUN.min(stride.unsigned_abs() as usize),
        _ => RUN,
    };
    analysis.nest.loaded().map(of_load).sum()
}
