//! The ops that can be imported.

use crate::op::{BinaryOp, UnaryOp};

macro_rules! opcodes {
    (
        $($variant:ident $($name:literal)+,)*
        ; $($unary:ident $($unary_name:literal)+,)*
        ; $($binary:ident $binary_name:literal,)*
    ) => {
        /// What an op's name means.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Opcode {
            $($variant,)*
            Unary(UnaryOp),
            Binary(BinaryOp),
            Unknown,
        }

        impl Opcode {
            /// The opcode of this name, with a copy of the name that outlives the source.
            pub fn lookup(name: &str) -> (Self, &'static str) {
                match name {
                    $($($name => (Self::$variant, $name),)+)*
                    $($($unary_name => (Self::Unary(UnaryOp::$unary), $unary_name),)+)*
                    $($binary_name => (Self::Binary(BinaryOp::$binary), $binary_name),)*
                    _ => (Self::Unknown, "op"),
                }
            }
        }
    };
}

opcodes! {
    Module "builtin.module" "module",
    Func "func.func",
    Call "func.call" "call",
    Return "func.return" "return" "stablehlo.return" "sdy.return",

    AfterAll "stablehlo.after_all" "stablehlo.create_token",
    BitcastConvert "stablehlo.bitcast_convert",
    Broadcast "stablehlo.broadcast",
    BroadcastInDim "stablehlo.broadcast_in_dim",
    Case "stablehlo.case",
    Clamp "stablehlo.clamp",
    Compare "stablehlo.compare",
    Composite "stablehlo.composite",
    Concatenate "stablehlo.concatenate",
    Constant "stablehlo.constant" "chlo.constant",
    Convert "stablehlo.convert",
    Convolution "stablehlo.convolution",
    CustomCall "stablehlo.custom_call",
    Dot "stablehlo.dot",
    DotGeneral "stablehlo.dot_general",
    DynamicSlice "stablehlo.dynamic_slice",
    DynamicUpdateSlice "stablehlo.dynamic_update_slice",
    Gather "stablehlo.gather",
    GetDimensionSize "stablehlo.get_dimension_size",
    GetTupleElement "stablehlo.get_tuple_element",
    If "stablehlo.if",
    Iota "stablehlo.iota",
    OptimizationBarrier "stablehlo.optimization_barrier",
    Pad "stablehlo.pad",
    Reduce "stablehlo.reduce",
    ReduceWindow "stablehlo.reduce_window",
    Reshape "stablehlo.reshape",
    Reverse "stablehlo.reverse",
    Scatter "stablehlo.scatter",
    Select "stablehlo.select",
    SelectAndScatter "stablehlo.select_and_scatter",
    Slice "stablehlo.slice",
    Sort "stablehlo.sort",
    Transpose "stablehlo.transpose",
    Tuple "stablehlo.tuple",
    While "stablehlo.while",

    Square "chlo.square",
    TopK "chlo.top_k",

    ManualComputation "sdy.manual_computation",
    Mesh "sdy.mesh",
    Sharding "sdy.sharding_constraint" "sdy.reshard",
    ShardingGroup "sdy.sharding_group",
    ;
    Abs "stablehlo.abs",
    Cbrt "stablehlo.cbrt",
    Ceil "stablehlo.ceil",
    Cos "stablehlo.cosine",
    CountLeadingZeros "stablehlo.count_leading_zeros",
    Erf "chlo.erf",
    ErfInv "chlo.erf_inv",
    Exp "stablehlo.exponential",
    Expm1 "stablehlo.exponential_minus_one",
    Floor "stablehlo.floor",
    IsFinite "stablehlo.is_finite",
    Log "stablehlo.log",
    Log1p "stablehlo.log_plus_one",
    Logistic "stablehlo.logistic",
    Negate "stablehlo.negate",
    Not "stablehlo.not",
    PopulationCount "stablehlo.popcnt",
    RoundNearestAway "stablehlo.round_nearest_afz",
    RoundNearestEven "stablehlo.round_nearest_even",
    Rsqrt "stablehlo.rsqrt",
    Sign "stablehlo.sign",
    Sin "stablehlo.sine",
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
}
