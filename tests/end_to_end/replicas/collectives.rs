//! What each collective computes.

use xlift::ElementType::{F32, S32};
use xlift::op::BinaryOp::{Add, Multiply, Subtract};
use xlift::op::Communication::*;
use xlift::{ArrayShape, Complex, Error};

use super::*;

const SQUARE: Grid = Grid { replicas: 2, partitions: 2 };

#[test]
fn each_process_knows_its_place() {
    let grid = Grid { replicas: 2, partitions: 3 };
    check(grid, ReplicaId, &["-> u32[] 0", "-> u32[] 0", "-> u32[] 0", "-> u32[] 1", "-> u32[] 1", "-> u32[] 1"]);
    check(grid, PartitionId, &["-> u32[] 0", "-> u32[] 1", "-> u32[] 2"].repeat(2));
}

#[test]
fn a_program_alone_is_replica_0_of_1() {
    on_every_backend(|client| {
        for (exchange, given, expected) in [(ReplicaId, "", "u32[] 0"), (sum(groups(&[])), "s32[2] 3 4", "s32[2] 3 4")]
        {
            let (module, arguments) = applying(&exchange, given);
            assert_eq!(crate::case::run(&client, &module, &arguments).unwrap(), arrays(expected));
        }
    });
}

#[test]
fn all_gather_joins_in_member_order() {
    let gather = AllGather { groups: groups(&[&[1, 0]]), group_size: 2, dimension: 1 };
    check(
        replicas(2),
        gather,
        &[
            "s32[2,1] 1 2; u4[1,3] 1 2 3; f32[0,2] -> s32[2,2] 3 1 4 2; u4[1,6] 4 5 6 1 2 3; f32[0,4]",
            "s32[2,1] 3 4; u4[1,3] 4 5 6; f32[0,2] -> s32[2,2] 3 1 4 2; u4[1,6] 4 5 6 1 2 3; f32[0,4]",
        ],
    );
    let groups = Groups { mode: GroupMode::CrossReplicaAndPartition, channel: 1, ..groups(&[&[0, 1]]) };
    let cases = [0, 1, 2, 3].map(|process| format!("s8[1] {process} -> s8[4] 0 2 1 3"));
    check(SQUARE, AllGather { groups, group_size: 4, dimension: 0 }, &cases.each_ref().map(String::as_str));
}

#[test]
fn all_to_all_swaps_pieces() {
    let groups = Groups { mode: GroupMode::CrossPartition, channel: 1, ..groups(&[&[1, 0]]) };
    check(
        Grid { replicas: 1, partitions: 2 },
        AllToAll { groups, dimension: 1 },
        &[
            "s16[2,4] 1 2 3 4 5 6 7 8 -> s16[2,4] 13 14 3 4 17 18 7 8",
            "s16[2,4] 11 12 13 14 15 16 17 18 -> s16[2,4] 11 12 1 2 15 16 5 6",
        ],
    );
}

#[test]
fn all_reduce_folds_in_member_order_with_no_initial_value() {
    let difference = AllReduce { groups: groups(&[&[2, 0, 3], &[1]]), combiner: combiner(Subtract, S32) };
    check(
        replicas(4),
        difference,
        &[
            "s32[2] 1 2; s32[] 1; s32[0] -> s32[2] 89 178; s32[] -6; s32[0]",
            "s32[2] 5 6; s32[] 2; s32[0] -> s32[2] 5 6; s32[] 2; s32[0]",
            "s32[2] 100 200; s32[] 3; s32[0] -> s32[2] 89 178; s32[] -6; s32[0]",
            "s32[2] 10 20; s32[] 8; s32[0] -> s32[2] 89 178; s32[] -6; s32[0]",
        ],
    );
    check(
        replicas(3),
        AllReduce { groups: groups(&[]), combiner: combiner(Add, F32) },
        &["f32[2] 1 -0 -> f32[2] 0 -0", "f32[2] 1e20 -0 -> f32[2] 0 -0", "f32[2] -1e20 -0 -> f32[2] 0 -0"],
    );
}

#[test]
fn a_combiner_may_be_any_function() {
    let append_digit = computation(vec![Shape::array(S32, &[]); 2], |builder, x| {
        let ten = builder.constant(Literal::scalar(10))?;
        let shifted = builder.add(Op::Call(combiner(Multiply, S32)), &[x[0], ten])?;
        builder.add(Op::Binary(Add), &[shifted, x[1]])
    });
    let groups = Groups { mode: GroupMode::FlattenedIds, channel: 1, ..groups(&[&[3, 1, 0, 2]]) };
    let cases = [1, 2, 3, 4].map(|digit| format!("s32[1] {digit} -> s32[1] 4213"));
    check(SQUARE, AllReduce { groups, combiner: append_digit }, &cases.each_ref().map(String::as_str));
}

#[test]
fn reduce_scatter_gives_each_member_its_piece() {
    let scatter =
        ReduceScatter { groups: groups(&[&[1, 0]]), group_size: 2, dimension: 1, combiner: combiner(Subtract, S32) };
    check(replicas(2), scatter, &["s32[2,2] 1 2 3 4 -> s32[2,1] 18 36", "s32[2,2] 10 20 30 40 -> s32[2,1] 9 27"]);
}

#[test]
fn a_broadcast_comes_from_its_root() {
    let broadcast = |dynamic_root| CollectiveBroadcast { groups: groups(&[&[2, 1]]), dynamic_root };
    check(replicas(3), broadcast(false), &["s32[] 1 -> s32[] 0", "s32[] 2 -> s32[] 3", "s32[] 3 -> s32[] 3"]);
    check(
        replicas(3),
        broadcast(true),
        &[
            "s32[] 1; f32[] 4; s32[2] 1 0 -> s32[] 0; f32[] 0",
            "s32[] 2; f32[] 5; s32[2] 1 0 -> s32[] 2; f32[] 6",
            "s32[] 3; f32[] 6; s32[2] 1 0 -> s32[] 2; f32[] 6",
        ],
    );
}

#[test]
fn a_reduce_ends_in_its_root() {
    let reduce =
        |dynamic_root| CollectiveReduce { groups: groups(&[&[2, 1]]), dynamic_root, combiner: combiner(Add, S32) };
    check(replicas(3), reduce(false), &["s32[] 1 -> s32[] 0", "s32[] 2 -> s32[] 0", "s32[] 3 -> s32[] 5"]);
    check(
        replicas(3),
        reduce(true),
        &[
            "s32[] 1; s32[1] 4; s32[2] 1 0 -> s32[] 0; s32[1] 0",
            "s32[] 2; s32[1] 5; s32[2] 1 0 -> s32[] 5; s32[1] 0",
            "s32[] 3; s32[1] 6; s32[2] 1 0 -> s32[] 0; s32[1] 11",
        ],
    );
}

#[test]
fn a_permute_gives_zeros_where_there_is_no_source() {
    let permute = CollectivePermute { groups: groups(&[&[0, 1], &[1, 2], &[3, 3]]) };
    check(replicas(4), permute, &["s8[] 1 -> s8[] 0", "s8[] 2 -> s8[] 1", "s8[] 3 -> s8[] 2", "s8[] 4 -> s8[] 4"]);
}

#[test]
fn every_element_type_is_moved_bit_for_bit() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut arguments = || {
        let mut filled = |element| {
            let fill = |bytes: &mut [u8]| -> Result<(), Error> {
                random.fill(bytes);
                Ok(())
            };
            Literal::fill(ArrayShape::new(element, &[3]), fill).unwrap()
        };
        Vec::from_iter(ElementType::ALL.iter().map(|&element| filled(element)))
    };
    let broadcast = CollectiveBroadcast { groups: groups(&[]), dynamic_root: false };
    let processes = [(); 2].map(|()| process(arguments(), |builder, x| add_exchange(builder, broadcast.clone(), x)));
    check_processes(replicas(2), &processes, &[(); 2].map(|()| processes[0].1.clone()));
}

#[test]
fn packed_narrow_and_complex_types_are_folded() {
    let float8 = |bits| Literal::scalar_from_bits(ElementType::F8E4M3FN, bits);
    let cases = [
        (array("s4[3] 7 -8 3"), array("s4[3] 1 0 -7")),
        (array("bf16[1] 1.5"), array("bf16[1] 2.25")),
        (float8(0x40), float8(0x48)),
        (Literal::scalar(Complex::new(1f64, 2.0)), Literal::scalar(Complex::new(-3f64, 4.0))),
    ];
    for (x, square) in cases {
        let product = AllReduce { groups: groups(&[]), combiner: combiner(Multiply, x.shape().element) };
        let process = process(vec![x], |builder, x| add_exchange(builder, product, x));
        check_processes(replicas(2), &[process.clone(), process], &vec![vec![square]; 2]);
    }
}

#[test]
fn threads_keep_their_transports_from_run_to_run() {
    on_every_backend(|client| {
        let total = &client.compile(&applying(&sum(groups(&[])), "s32[] 0").0).unwrap();
        let client = &client;
        std::thread::scope(|scope| {
            for (replica, transport) in (0..).zip(xlift::LocalTransport::connect(replicas(3)).unwrap()) {
                let options = RunOptions { transport: Some(Arc::new(transport)), ..RunOptions::default() };
                scope.spawn(move || {
                    for step in 0..20 {
                        let x = client.buffer(&[], &[step + replica]).unwrap();
                        let results = total.launch_with([x.lend()], &options).unwrap().wait().unwrap();
                        assert_eq!(results[0].to_vec::<i32>().unwrap(), [3 * step + 3]);
                    }
                });
            }
        });
    });
}
