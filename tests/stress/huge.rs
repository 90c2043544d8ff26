//! Arrays of more than 2^32 elements. They are zeros but for a few marks, so they take memory only once all is written.

use std::collections::BTreeMap;
use std::env;
use std::sync::Arc;

use xlift::ElementType::{S32, S64, U4, U8, U32, U64};
use xlift::op::{BinaryOp, IndexingDimensions};
use xlift::{Alias, ArrayShape, Buffer, Builder, Client, ElementType, Graph, HostBytes, Op, Tensor};

use crate::backends::{drivers, gpu};
use crate::cpus;

const EDGE: usize = 1 << 32;
const COLUMNS: usize = 1001;
const ELEMENTS: usize = (EDGE / COLUMNS + 1000) * COLUMNS;
/// Where 32 bits go wrong, with a sign or without. None is 2^32 from another, so an access that wraps meets a zero.
const MARKS: [usize; 9] = [7, EDGE / 2 - 1, EDGE / 2, EDGE - 2, EDGE - 1, EDGE, EDGE + 1, EDGE + 54_321, ELEMENTS - 1];

/// An array on a device, and what it should hold.
struct Huge {
    client: Client,
    buffer: Buffer,
    /// The value of each element that is not among the marks.
    rest: u64,
    marks: BTreeMap<usize, u64>,
}

impl Huge {
    fn new(client: &Client, element: ElementType, dims: &[usize]) -> Self {
        let (shape, marks) = (ArrayShape::new(element, dims), BTreeMap::from_iter(MARKS.into_iter().zip(1..)));
        let mut bytes = vec![0u8; shape.device_bytes()];
        for (position, &value) in &marks {
            bytes[position * element.bits() / 8] |= (value as u8) << (position * element.bits() % 8);
        }
        Self {
            client: client.clone(),
            buffer: client.adopt(&shape, HostBytes::from_vec(bytes)).unwrap(),
            rest: 0,
            marks,
        }
    }

    fn at(&self, position: usize) -> u64 {
        self.marks.get(&position).copied().unwrap_or(self.rest)
    }

    /// The number of rows, and the elements of each.
    fn rows(&self) -> [usize; 2] {
        let rows = self.buffer.shape().dims[0];
        [rows, ELEMENTS / rows]
    }

    /// The rows with marks, as indices of each type that can name them. There are enough to fill vectors.
    fn marked_rows(&self) -> impl Iterator<Item = (ElementType, Vec<usize>)> + use<> {
        let rows = MARKS.repeat(5).into_iter().map(|position| position / self.rows()[1]).collect::<Vec<_>>();
        let limits = [(S64, usize::MAX), (U32, u32::MAX as usize), (S32, i32::MAX as usize)];
        limits.into_iter().map(move |(index, most)| (index, rows.iter().copied().filter(|&row| row <= most).collect()))
    }

    /// What `compute` makes of the array and of some indices, which the compiler does not know.
    fn read(
        &self,
        indices: &[usize],
        compute: impl for<'g> Fn(Tensor<'g>, Tensor<'g>) -> Tensor<'g> + Sync,
    ) -> Vec<u64> {
        let function = self.client.function("read", |_, [x, indices]| [compute(x, indices).cast(U64)]);
        function.call([&self.buffer, &self.indices(indices)]).unwrap()[0].to_vec().unwrap()
    }

    /// Updates the array in place.
    fn update(&mut self, indices: &[usize], compute: impl for<'g> Fn(Tensor<'g>, Tensor<'g>) -> Tensor<'g>) {
        let indices = self.indices(indices);
        let shapes = [self.buffer.shape().clone(), indices.shape().clone()];
        let mut module = Graph::build("update", &shapes, |_, all| vec![compute(all[0], all[1])]).unwrap();
        module.aliases.push(Alias { parameter: 0, result: 0 });
        let executable = self.client.compile(&module).unwrap();
        self.buffer = executable.run_donating([self.buffer.donate(), indices.lend()]).unwrap().remove(0);
    }

    fn indices(&self, indices: &[usize]) -> Buffer {
        self.client.buffer(&[indices.len()], &Vec::from_iter(indices.iter().map(|&index| index as i64))).unwrap()
    }

    /// Compares these elements on the host, with no generated code.
    fn check(&self, positions: impl IntoIterator<Item = usize>) {
        let (bytes, element) = (self.buffer.device_bytes().unwrap(), self.buffer.shape().element);
        for position in positions {
            let found = bytes[position * element.bits() / 8] >> (position * element.bits() % 8);
            assert_eq!(u64::from(found) & element.value_mask() as u64, self.at(position), "at {position}");
        }
    }

    fn check_all(&self) {
        const BLOCK: usize = 1 << 14;
        let (bytes, packed) = (self.buffer.device_bytes().unwrap(), 8 / self.buffer.shape().element.bits());
        let plain = vec![self.rest as u8 * if packed == 2 { 0x11 } else { 1 }; BLOCK];
        let block = |number: usize| number * BLOCK * packed..ELEMENTS.min((number + 1) * BLOCK * packed);
        let differing = bytes.chunks(BLOCK).enumerate().filter(|(_, bytes)| **bytes != plain);
        self.check(differing.flat_map(|(number, _)| block(number)).chain(self.marks.keys().copied()));
    }

    fn gather(&self) {
        let [rows, length] = self.rows();
        for (index, mut picked) in self.marked_rows() {
            picked.extend((index == S64).then_some(3 * EDGE + 7));
            let expected = picked.iter().flat_map(|&row| (0..length).map(move |at| row.min(rows - 1) * length + at));
            let expected = Vec::from_iter(expected.map(|position| self.at(position)));
            assert!(self.read(&picked, |x, picked| x.take(0, picked.cast(index))) == expected, "by {index}");
        }
    }

    fn scatter(&mut self) {
        let ([rows, length], mask) = (self.rows(), self.buffer.shape().element.value_mask() as u64);
        for (index, mut picked) in self.marked_rows() {
            picked.extend((index == S64).then_some(3 * EDGE + 7));
            self.update(&picked, |x, picked| add_ones(x, picked.cast(index)));
            for position in picked.iter().filter(|&&row| row < rows).flat_map(|row| row * length..(row + 1) * length) {
                self.marks.insert(position, (self.at(position) + 1) & mask);
            }
        }
        self.check(self.marks.keys().flat_map(|&at| [at - at.min(1), at, (at + 1) % ELEMENTS, at % EDGE]));
    }

    /// An elementwise op and a reduction of the rows around element 2^32, at a fixed and at a computed place.
    fn cross_the_edge(&self) {
        let [_, length] = self.rows();
        let first = EDGE / length - 50;
        let expected = Vec::from_iter((first * length..(first + 100) * length).map(|at| self.at(at) ^ 5));
        assert!(self.read(&[], |x, _| x.slice(0, first..first + 100) ^ 5) == expected);
        let sum = self.read(&[first], |x, first| (x.slice_at(0, first.squeeze(0), 100) ^ 5).cast(U64).sum(..));
        assert_eq!(sum, [expected.iter().sum::<u64>()]);
    }

    /// Elementwise ops and reductions of every element.
    fn cover_all(&mut self) {
        let ([rows, length], mask) = (self.rows(), self.buffer.shape().element.value_mask() as u64);
        let last = self.read(&[], |x, _| x.flatten().ne(0).select(x.graph().arange(S64, ELEMENTS), 0).max(0));
        assert_eq!(last, [*self.marks.iter().rfind(|(_, value)| **value != 0).unwrap().0 as u64]);
        self.update(&[], |x, _| x * 3 + 2);
        self.marks.values_mut().chain([&mut self.rest]).for_each(|value| *value = (*value * 3 + 2) & mask);
        self.check_all();
        let sums = |count: usize, place: &dyn Fn(usize) -> usize| {
            let mut sums = vec![self.rest * (ELEMENTS / count) as u64; count];
            self.marks.iter().for_each(|(&at, value)| sums[place(at)] = sums[place(at)] + value - self.rest);
            sums
        };
        assert_eq!(self.read(&[], |x, _| x.cast(U64).sum(..)), sums(1, &|_| 0));
        if length > 1 {
            assert!(self.read(&[], |x, _| x.cast(U32).sum(0)) == sums(length, &|at| at % length));
            assert!(self.read(&[], |x, _| x.cast(U32).sum(1)) == sums(rows, &|at| at / length));
        }
    }
}

/// Adds 1 to each of these rows.
fn add_ones<'g>(x: Tensor<'g>, rows: Tensor<'g>) -> Tensor<'g> {
    let mut add = Builder::new("add");
    let terms = [(); 2].map(|()| add.parameter(ArrayShape::scalar(x.element())).unwrap());
    let sum = add.add(Op::Binary(BinaryOp::Add), &terms).unwrap();
    let (window, first) = ((1..x.rank()).collect(), xlift::Dims::from_slice(&[0]));
    let dimensions =
        IndexingDimensions { window, collapsed: first.clone(), indexed: first, index_vector: 1, ..Default::default() };
    let ones = x.graph().scalar(1).cast(x.element()).broadcast_to(&[&rows.dims(), &x.dims()[1..]].concat());
    x.apply(Op::Scatter { dimensions: Arc::new(dimensions), combiner: add.finish(sum).unwrap() }, &[rows, ones])
}

#[test]
fn elements_past_32_bits_are_reached() {
    let clients = if drivers::on_real_gpu() { vec![gpu(Default::default())] } else { cpus() };
    let covers_all = env::var_os("XLIFT_STRESS_HUGE").is_some_and(|value| value == "1");
    for (number, client) in clients.iter().enumerate() {
        for (element, dims) in [U8, U4].map(|it| [(it, &[ELEMENTS][..]), (it, &[ELEMENTS / COLUMNS, COLUMNS])]).concat()
        {
            println!("{element}{dims:?} on client {number}");
            let mut huge = Huge::new(client, element, dims);
            huge.gather();
            huge.cross_the_edge();
            huge.scatter();
            if covers_all {
                huge.cover_all();
            }
        }
    }
}

#[test]
fn a_sort_of_too_many_is_refused_before_it_runs() {
    let module = Graph::build("sort", &[ArrayShape::new(U32, &[ELEMENTS])], |graph, x| {
        let mut less = Builder::new("less");
        let pair = [(); 2].map(|()| less.parameter(ArrayShape::scalar(U32)).unwrap());
        let is_less = less.add(Op::Compare(xlift::op::Direction::Lt.into()), &pair).unwrap();
        graph.op(Op::Sort { dimension: 0, comparator: less.finish(is_less).unwrap() }, x)
    });
    let error = Client::cpu().unwrap().compile(&module.unwrap()).unwrap_err().to_string();
    assert!(error.contains(&format!("sort along a dimension of {ELEMENTS} elements")), "{error}");
}
