//! The ops that can be imported.

use crate::composed::Special;
use crate::op::{BinaryOp, UnaryOp};

macro_rules! opcodes {
    (
        $($variant:ident $($name:literal)*,)*
        ; $($unary:ident $($unary_name:literal)+,)*
        ; $($binary:ident $binary_name:literal,)*
        ; $($special:ident $special_name:literal,)*
    ) => {
        /// What an op's name means.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Opcode {
            $($variant,)*
            Unary(UnaryOp),
            Binary(BinaryOp),
            Special(Special),
            Unknown,
        }

        impl Opcode {
            /// The opcode of this name, with a copy of the name that outlives the source.
            pub fn lookup(name: &str) -> (Self, &'static str) {
                match name {
                    $($($name => (Self::$variant, $name),)*)*
                    $($($unary_name => (Self::Unary(UnaryOp::$unary), $unary_name),)+)*
                    $($binary_name => (Self::Binary(BinaryOp::$binary), $binary_name),)*
                    $($special_name => (Self::Special(Special::$special), $special_name),)*
                    _ => (Self::Unknown, "op"),
                }
            }
        }
    };
}

impl Opcode {
    /// The opcode of a name without its dialect, such as `add` or `zeta`.
    pub fn of_any_dialect(name: &str) -> Self {
        let candidates = ["stablehlo", "chlo"].map(|dialect| Self::lookup(&format!("{dialect}.{name}")).0);
        candidates.into_iter().find(|&opcode| opcode != Self::Unknown).unwrap_or(Self::Unknown)
    }
}

opcodes! {
    Module "builtin.module" "module",
    Func "func.func",
    Call "func.call" "call",
    Return "func.return" "return" "stablehlo.return" "sdy.return",
    Cast "builtin.unrealized_conversion_cast" "unrealized_conversion_cast" "tensor.cast",

    AfterAll "stablehlo.after_all" "stablehlo.create_token",
    AllGather "stablehlo.all_gather",
    AllReduce "stablehlo.all_reduce",
    AllToAll "stablehlo.all_to_all",
    AsyncDone "stablehlo.async_done",
    AsyncStart "stablehlo.async_start",
    BatchNormGrad "stablehlo.batch_norm_grad",
    BatchNormInference "stablehlo.batch_norm_inference",
    BatchNormTraining "stablehlo.batch_norm_training",
    BitcastConvert "stablehlo.bitcast_convert",
    Broadcast "stablehlo.broadcast",
    BroadcastInDim "stablehlo.broadcast_in_dim",
    Case "stablehlo.case",
    Cholesky "stablehlo.cholesky",
    Clamp "stablehlo.clamp",
    CollectiveBroadcast "stablehlo.collective_broadcast",
    CollectivePermute "stablehlo.collective_permute",
    CollectiveReduce "stablehlo.collective_reduce",
    Compare "stablehlo.compare",
    Complex "stablehlo.complex",
    Composite "stablehlo.composite",
    Concatenate "stablehlo.concatenate",
    Constant "stablehlo.constant" "chlo.constant" "arith.constant",
    Convert "stablehlo.convert",
    Convolution "stablehlo.convolution",
    CrossReplicaSum "stablehlo.cross-replica-sum",
    CustomCall "stablehlo.custom_call",
    Dot "stablehlo.dot",
    DotGeneral "stablehlo.dot_general",
    DynamicBroadcastInDim "stablehlo.dynamic_broadcast_in_dim",
    DynamicConv "stablehlo.dynamic_conv",
    DynamicGather "stablehlo.dynamic_gather",
    DynamicIota "stablehlo.dynamic_iota",
    DynamicPad "stablehlo.dynamic_pad",
    DynamicReshape "stablehlo.dynamic_reshape",
    DynamicSlice "stablehlo.dynamic_slice",
    DynamicUpdateSlice "stablehlo.dynamic_update_slice",
    Einsum "stablehlo.einsum" "stablehlo.unary_einsum",
    Fft "stablehlo.fft",
    Fma "stablehlo.fma",
    Gather "stablehlo.gather",
    GetDimensionSize "stablehlo.get_dimension_size",
    GetTupleElement "stablehlo.get_tuple_element",
    If "stablehlo.if",
    Infeed "stablehlo.infeed",
    Iota "stablehlo.iota",
    Map "stablehlo.map",
    OptimizationBarrier "stablehlo.optimization_barrier",
    Outfeed "stablehlo.outfeed",
    Pad "stablehlo.pad",
    PartitionId "stablehlo.partition_id",
    RealDynamicSlice "stablehlo.real_dynamic_slice",
    Recv "stablehlo.recv",
    Reduce "stablehlo.reduce",
    ReducePrecision "stablehlo.reduce_precision",
    ReduceScatter "stablehlo.reduce_scatter",
    ReduceWindow "stablehlo.reduce_window",
    ReplicaId "stablehlo.replica_id",
    Requantize "stablehlo.uniform_quantize" "stablehlo.uniform_dequantize",
    Reshape "stablehlo.reshape",
    Reverse "stablehlo.reverse",
    Rng "stablehlo.rng",
    RngBitGenerator "stablehlo.rng_bit_generator",
    Scatter "stablehlo.scatter",
    Select "stablehlo.select",
    SelectAndScatter "stablehlo.select_and_scatter",
    Send "stablehlo.send",
    SetDimensionSize "stablehlo.set_dimension_size",
    Slice "stablehlo.slice",
    Sort "stablehlo.sort",
    TorchIndexSelect "stablehlo.torch_index_select",
    Transpose "stablehlo.transpose",
    TriangularSolve "stablehlo.triangular_solve",
    Tuple "stablehlo.tuple",
    While "stablehlo.while",

    Broadcasting "chlo.broadcast_add" "chlo.broadcast_and" "chlo.broadcast_atan2" "chlo.broadcast_compare"
        "chlo.broadcast_complex" "chlo.broadcast_divide" "chlo.broadcast_maximum" "chlo.broadcast_minimum"
        "chlo.broadcast_multiply" "chlo.broadcast_next_after" "chlo.broadcast_or" "chlo.broadcast_polygamma"
        "chlo.broadcast_power" "chlo.broadcast_remainder" "chlo.broadcast_select" "chlo.broadcast_shift_left"
        "chlo.broadcast_shift_right_arithmetic" "chlo.broadcast_shift_right_logical" "chlo.broadcast_subtract"
        "chlo.broadcast_xor" "chlo.broadcast_zeta",
    ConstantLike "chlo.constant_like",
    RaggedDot "chlo.ragged_dot",
    Scan "chlo.scan",
    TopK "chlo.top_k",

    ManualComputation "sdy.manual_computation",
    Mesh "sdy.mesh",
    Sharding "sdy.sharding_constraint" "sdy.reshard",
    ShardingGroup "sdy.sharding_group",

    ExpectAlmostEq "check.expect_almost_eq" "check.expect_almost_eq_const",
    ExpectClose "check.expect_close",
    ExpectEq "check.expect_eq" "check.expect_eq_const",
    RunParallel "interpreter.run_parallel",

    // Only the target of a custom call names these.
    ApproxTopK,
    DynamicApproxTopK,
    DynamicReduceWindow,
    DynamicRngBitGenerator,
    DynamicTopK,
    ShapeAssertion,
    ;
    Abs "stablehlo.abs",
    Acos "chlo.acos",
    Acosh "chlo.acosh",
    Asin "chlo.asin",
    Asinh "chlo.asinh",
    Atanh "chlo.atanh",
    Cbrt "stablehlo.cbrt",
    Ceil "stablehlo.ceil",
    Cos "stablehlo.cosine",
    Cosh "chlo.cosh",
    CountLeadingZeros "stablehlo.count_leading_zeros",
    Erf "chlo.erf",
    ErfInv "chlo.erf_inv",
    Erfc "chlo.erfc",
    Exp "stablehlo.exponential",
    Exp2 "stablehlo.exp2",
    Expm1 "stablehlo.exponential_minus_one",
    Floor "stablehlo.floor",
    Imag "stablehlo.imag",
    IsFinite "stablehlo.is_finite",
    Log "stablehlo.log",
    Log1p "stablehlo.log_plus_one",
    Log2 "stablehlo.log2",
    Logistic "stablehlo.logistic",
    Negate "stablehlo.negate",
    Not "stablehlo.not",
    PopulationCount "stablehlo.popcnt",
    Real "stablehlo.real",
    RoundNearestAway "stablehlo.round_nearest_afz",
    RoundNearestEven "stablehlo.round_nearest_even",
    Rsqrt "stablehlo.rsqrt",
    Sign "stablehlo.sign",
    Sin "stablehlo.sine",
    Sinh "chlo.sinh",
    Sqrt "stablehlo.sqrt",
    Tan "stablehlo.tan" "chlo.tan",
    Tanh "stablehlo.tanh",
    ;
    Add "stablehlo.add",
    And "stablehlo.and",
    Atan2 "stablehlo.atan2",
    Divide "stablehlo.divide",
    Maximum "stablehlo.maximum",
    Minimum "stablehlo.minimum",
    Multiply "stablehlo.multiply",
    Or "stablehlo.or",
    Power "stablehlo.power",
    Remainder "stablehlo.remainder",
    ShiftLeft "stablehlo.shift_left",
    ShiftRightArithmetic "stablehlo.shift_right_arithmetic",
    ShiftRightLogical "stablehlo.shift_right_logical",
    Subtract "stablehlo.subtract",
    Xor "stablehlo.xor",
    ;
    Atan "chlo.atan",
    BesselI1e "chlo.bessel_i1e",
    Conj "chlo.conj",
    Digamma "chlo.digamma",
    IsInf "chlo.is_inf",
    IsNegInf "chlo.is_neg_inf",
    IsPosInf "chlo.is_pos_inf",
    Lgamma "chlo.lgamma",
    MulHi "chlo.mulhi",
    NextAfter "chlo.next_after",
    Polygamma "chlo.polygamma",
    Square "chlo.square",
    Zeta "chlo.zeta",
}
