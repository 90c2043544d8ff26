//! Loads, stores, gathers and moves between lanes.

use super::*;

/// Each cell, with a type that it may belong to.
fn cells() -> impl Iterator<Item = (Type, Cell)> {
    let narrow = [1, 2].into_iter().flat_map(|bytes| [false, true].map(|signed| (Type::I32, Cell { bytes, signed })));
    narrow.chain(TYPES.map(|ty| (ty, cell(Class::Scalar(ty)))))
}

/// Each class and cell, with each number of lanes.
fn accesses(vector_bytes: usize) -> impl Iterator<Item = (Class, Cell, usize)> {
    let classes = cells().flat_map(|(ty, cell)| [(Class::Scalar(ty), cell), (Class::Vector(ty), cell)]);
    classes.flat_map(move |(class, cell)| (1..=lanes(class, vector_bytes)).map(move |count| (class, cell, count)))
}

/// Bytes that differ from all near them, with both signs.
fn pattern() -> Vec<u8> {
    (0..8 * ROW).map(|byte| (byte % 251 * 77) as u8).collect()
}

#[test]
fn loads_extend_and_stores_write_no_other_byte() {
    for target in targets() {
        for (class, narrow, count) in accesses(target.vector_bytes) {
            let mut builder = Builder::new(target.vector_bytes);
            let loaded = builder.define(class, Expr::Load(at(3), narrow, count));
            builder.block.push(Stmt::Store(at(73), cell(class), count, loaded));
            let whole = builder.load(class, at(145));
            builder.block.push(Stmt::Store(at(219), narrow, count, whole));
            if matches!(class, Class::Vector(_)) {
                let gathered =
                    builder.define(class, Expr::Gather((0..count).map(|lane| at(140 - 9 * lane)).collect(), narrow));
                builder.block.push(Stmt::Store(at(298), cell(class), count, gathered));
            }
            interpreter::check(&target, &builder.finish(), &pattern());
        }
    }
}

#[test]
fn streams_need_no_alignment() {
    for target in targets() {
        let mut builder = Builder::new(target.vector_bytes);
        let vector = builder.load(Class::Vector(Type::F32), at(0));
        // Wherever the memory starts, one of these is aligned.
        builder.block.extend((0..ROW).map(|row| Stmt::Stream(at(row * (ROW + 1)), vector)));
        interpreter::check(&target, &builder.finish(), &pattern().repeat(9));
    }
}

#[test]
fn offsets_reach_the_limits_of_32_bits() {
    for (target, offset) in targets().iter().flat_map(|target| [(target, i32::MAX), (target, i32::MIN)]) {
        let mut builder = Builder::new(target.vector_bytes);
        let back = builder.define(Class::Index, Expr::Constant(-i64::from(offset) as u64));
        let (class, far) = (Class::Vector(Type::I32), Address { base: MEMORY, index: Some((back, 1)), offset });
        let loaded = builder.define(class, Expr::Load(far, cell(class), 3));
        builder.block.push(Stmt::Store(far, Cell { bytes: 1, signed: false }, 3, loaded));
        interpreter::check(target, &builder.finish(), &pattern());
    }
}

/// The cells lie against each end of the only readable memory, so that reading one byte more would fault.
#[cfg(unix)]
#[test]
fn loads_read_no_other_byte() {
    /// A multiple of any page size.
    const SPAN: usize = 1 << 16;
    // SAFETY: this maps fresh memory, and opens the middle of it.
    let open = unsafe {
        let map =
            libc::mmap(std::ptr::null_mut(), 3 * SPAN, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
        assert_ne!(map, libc::MAP_FAILED);
        assert_eq!(libc::mprotect(map.byte_add(SPAN), SPAN, libc::PROT_READ | libc::PROT_WRITE), 0);
        map.byte_add(SPAN)
    };
    for target in targets() {
        let mut builder = Builder::new(target.vector_bytes);
        for (class, cell, count) in accesses(target.vector_bytes) {
            for offset in [0, SPAN - count * usize::from(cell.bytes)] {
                let other = builder.load(class, at(64));
                let loaded = builder.define(class, Expr::Load(at(offset), cell, count));
                let sum = builder.define(class, Expr::Binary(xlift_codegen::kernel::Binary::Add, other, loaded));
                builder.block.push(Stmt::Store(at(offset), cell, count, sum));
            }
        }
        assert_eq!(target.load(&builder.finish())(open.cast()), 0);
    }
    // SAFETY: nothing refers to the mapping any more.
    assert_eq!(unsafe { libc::munmap(open.byte_sub(SPAN), 3 * SPAN) }, 0);
}

#[test]
fn lanes_are_read_alone_and_in_turn() {
    for target in targets() {
        for ty in TYPES {
            let mut builder = Builder::new(target.vector_bytes);
            let shared = builder.load(Class::Vector(ty), at(0));
            for lane in 0..lanes(Class::Vector(ty), target.vector_bytes) {
                for (vector, output) in [(shared, 2 * ROW), (builder.load(Class::Vector(ty), at(ROW)), 4 * ROW)] {
                    let scalar = builder.define(Class::Scalar(ty), Expr::Lane(vector, lane));
                    builder.store(at(output + 8 * lane), scalar);
                }
            }
            interpreter::check(&target, &builder.finish(), &pattern());
        }
    }
}

#[test]
fn compressing_keeps_the_selected_lanes_in_order() {
    let mut random = fastrand::Rng::with_seed(1);
    for (target, ty) in targets().iter().flat_map(|target| TYPES.map(|ty| (target, ty))) {
        let (class, mut builder, mut memory) = (Class::Vector(ty), Builder::new(target.vector_bytes), pattern());
        for round in 0..24 {
            let bits = |_| if round == 0 || random.bool() { ty.all_ones() } else { 0 };
            let bits: Vec<u64> = (0..lanes(class, target.vector_bytes)).map(bits).collect();
            let mask = builder.define(Class::Vector(ty.integer()), Expr::Lanes(bits[..].into()));
            let (vector, selected) = (builder.load(class, at(0)), bits.iter().filter(|&&lane| lane != 0).count());
            let (compressed, count) = (Expr::Compress(mask, vector), builder.define(Class::Index, Expr::Count(mask)));
            let compressed = builder.define(class, compressed);
            builder
                .block
                .extend((selected > 0).then(|| Stmt::Store(at(memory.len()), cell(class), selected, compressed)));
            builder.store(at(memory.len() + ROW), count);
            memory.extend([0; ROW + 8]);
        }
        interpreter::check(target, &builder.finish(), &memory);
    }
}

#[test]
fn shuffles() {
    let mut random = fastrand::Rng::with_seed(1);
    for (target, ty) in targets().iter().flat_map(|target| TYPES.map(|ty| (target, ty))) {
        let class = Class::Vector(ty);
        let count = lanes(class, target.vector_bytes) as u8;
        let half = count / 2;
        let rules: [&dyn Fn(u8) -> u8; 15] = [
            &|lane| lane,
            &|lane| lane ^ 1,
            &|lane| lane ^ half,
            &|lane| lane + half,
            &|lane| lane + 1,
            &|lane| lane + lane / half * half,
            &|lane| lane ^ (half / 2),
            &|lane| count - 1 - lane,
            &|lane| 2 * lane,
            &|lane| 2 * lane + 1,
            &|lane| lane + lane % 2 * count,
            &|lane| lane / 2 + lane % 2 * count,
            &|lane| lane / 2 + lane % 2 * count + half,
            &|lane| lane / half * half + lane % half / 2 + lane % 2 * count,
            &|lane| lane / half * half + lane % half / 2 + lane % 2 * count + half / 2,
        ];
        let mut patterns: Vec<Vec<u8>> = rules.iter().map(|rule| (0..count).map(rule).collect()).collect();
        for _ in 0..12 {
            patterns.push((0..count).map(|_| random.u8(..2 * count)).collect());
            patterns.push((0..count).map(|_| random.u8(..count)).collect());
            patterns.push((0..count).map(|lane| lane / half * half + random.u8(..half)).collect());
        }

        let mut builder = Builder::new(target.vector_bytes);
        let (a, b) = (builder.load(class, at(0)), builder.load(class, at(ROW)));
        let mut memory = pattern();
        for (picks, flip) in patterns.iter().flat_map(|picks| [(picks, 0), (picks, count)]) {
            for (second, length) in [(b, count), (b, half), (b, random.u8(1..count)), (a, count)] {
                let picks = picks[..length.into()].iter().map(|pick| pick ^ flip).collect();
                let shuffled = builder.define(class, Expr::Shuffle(a, second, picks));
                builder.block.push(Stmt::Store(at(memory.len()), cell(class), length.into(), shuffled));
                memory.extend([0; ROW]);
            }
        }
        interpreter::check(target, &builder.finish(), &memory);
    }
}
