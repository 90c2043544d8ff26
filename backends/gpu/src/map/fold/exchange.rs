//! Merging the states of the threads that share an output.

use crate::ir::Val;
use crate::map::writer::{Slots, Writer};

/// The most states that a thread reads from shared memory between two barriers.
const RADIX: usize = 16;

/// Evenly spaced threads of one block. Both numbers are powers of two.
#[derive(Clone, Copy)]
pub struct Partners {
    pub count: usize,
    pub distance: usize,
}

/// What the partners of a thread have folded.
pub struct Merged<'b> {
    /// Those before it.
    pub before: Vec<Val<'b>>,
    /// All of them, itself included.
    pub total: Vec<Val<'b>>,
}

impl Partners {
    /// For a member of a crew: the number of its set of partners, and its own number among them.
    pub fn place(self, member: Val) -> (Val, Val) {
        let Self { count, distance } = self;
        if count == 1 {
            return (member, member.like(0));
        }
        (member / (distance * count) * distance + member % distance, member / distance % count)
    }

    /// Merges states in a butterfly: by shuffles within a subgroup, and then through shared memory. Every thread of the
    /// block must get here.
    pub fn exchange<'b>(
        self,
        writer: &Writer<'b>,
        state: &[Val<'b>],
        identity: &[Val<'b>],
        merge: impl Fn(&[Val<'b>], &[Val<'b>]) -> Vec<Val<'b>>,
    ) -> Merged<'b> {
        let (builder, thread) = (writer.builder, writer.builder.thread());
        let (mut before, mut total) = (identity.to_vec(), state.to_vec());
        let mut precede = |is_earlier: Val<'b>, other: &[Val<'b>]| {
            before =
                merge(other, &before).into_iter().zip(&before).map(|(new, &old)| is_earlier.select(new, old)).collect();
        };
        let (mut distance, span) = (self.distance, self.distance * self.count);
        while distance < span.min(writer.job.capabilities.subgroup.unwrap_or(1)) {
            let other: Vec<_> = total.iter().map(|part| part.shuffle(distance)).collect();
            precede((thread & distance).differs(0), &other);
            total = merge(&total, &other);
            distance *= 2;
        }
        while distance < span {
            let radix = RADIX.min(span / distance);
            let (own, first) = (thread / distance % radix, thread & !((radix - 1) * distance));
            builder.borrowing_shared(|| {
                let slots: Vec<_> =
                    total.iter().map(|part| Slots::shared(builder, part.ty(), builder.threads())).collect();
                slots.iter().zip(&total).for_each(|(slots, &part)| slots.set(thread, part));
                builder.barrier();
                let read = |number| slots.iter().map(|slots| slots.get(first + number * distance)).collect::<Vec<_>>();
                let others: Vec<_> = (0..radix).map(read).collect();
                builder.barrier();
                others.iter().enumerate().rev().skip(1).for_each(|(number, other)| precede(own.gt(number), other));
                total = others[1..].iter().fold(others[0].clone(), |total, other| merge(&total, other));
            });
            distance *= radix;
        }
        Merged { before, total }
    }
}
