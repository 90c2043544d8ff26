//! Matrix products by cuBLASLt. They accumulate in full `f32` or `f64`, never in TF32 or a narrower result.

use std::ffi::c_void;
use std::sync::Arc;
use std::{mem, ptr};

use cudarc::cublaslt::sys::{
    self, cublasComputeType_t as Compute, cublasLtMatmulDescAttributes_t as Operation,
    cublasLtMatmulPreferenceAttributes_t as Preference, cublasLtMatrixLayoutAttribute_t as Layout,
    cublasStatus_t as Status, cudaDataType as DataType,
};
use cudarc::driver::sys::CUstream;
use xlift_codegen::plan::Plan;
use xlift_gpu::run::{Address, Gemm, Matrix};
use xlift_hlo::{ElementType, Error, Result};

use super::call::status;
use super::context::{Context, Owned};
use super::memory::{self, Memory};

/// What NVIDIA recommends for Hopper.
const WORKSPACE_BYTES: usize = 32 << 20;

macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        status!(cublaslt::$function($($argument),*)).and_then(|status| match status {
            Status::CUBLAS_STATUS_SUCCESS => Ok(()),
            _ => Err(Error::Internal(format!("{} failed with {status:?}", stringify!($function)))),
        })
    };
}

macro_rules! set {
    ($function:ident($object:expr, $attribute:expr, $value:expr)) => {{
        let value = $value;
        call!($function($object.raw, $attribute, ptr::from_ref(&value).cast(), size_of_val(&value)))
    }};
}

/// The library. Its products run one after another, and share a workspace.
pub struct Blas {
    handle: Owned<sys::cublasLtHandle_t>,
    workspace: Memory,
}

/// A product whose algorithm is chosen.
pub struct Product {
    operation: Owned<sys::cublasLtMatmulDesc_t>,
    layouts: [Owned<sys::cublasLtMatrixLayout_t>; 3],
    algorithm: sys::cublasLtMatmulAlgo_t,
    is_double: bool,
    blas: Arc<Blas>,
}

fn data_type(element: ElementType) -> Option<DataType> {
    match element {
        ElementType::F16 => Some(DataType::CUDA_R_16F),
        ElementType::BF16 => Some(DataType::CUDA_R_16BF),
        ElementType::F32 => Some(DataType::CUDA_R_32F),
        ElementType::F64 => Some(DataType::CUDA_R_64F),
        _ => None,
    }
}

/// What every matrix of the batch is aligned to, in bytes.
fn alignment(matrix: &Matrix) -> u32 {
    1 << (Plan::ALIGNMENT | matrix.start | (matrix.batch_stride * matrix.element.host_bytes())).trailing_zeros()
}

impl Blas {
    /// The library, if it loads and starts.
    pub fn open(context: Context) -> Option<Arc<Self>> {
        // SAFETY: the handle is new, and is destroyed once.
        let handle = unsafe {
            let create = || Owned::create(context, |it| call!(cublasLtCreate(it)), |it| call!(cublasLtDestroy(it)));
            sys::is_culib_present().then(create)?.ok()?
        };
        Some(Arc::new(Self { handle, workspace: memory::allocate(context, WORKSPACE_BYTES).ok()?? }))
    }

    /// Chooses an algorithm, if the library has one for these types and strides.
    pub fn plan(self: &Arc<Self>, gemm: &Gemm) -> Option<Product> {
        let ([a, b, c], context) = (&gemm.matrices, self.handle.context);
        let layouts = [self.layout(a, gemm.batch)?, self.layout(b, gemm.batch)?, self.layout(c, gemm.batch)?];
        let is_double = c.element == ElementType::F64;
        let (compute, scale) = match is_double {
            true => (Compute::CUBLAS_COMPUTE_64F, DataType::CUDA_R_64F),
            false => (Compute::CUBLAS_COMPUTE_32F, DataType::CUDA_R_32F),
        };
        let preference = self.preference(gemm).ok()?;
        // SAFETY: the descriptors are live, each attribute has the type that the manual gives it, and a result of the
        // search is plain numbers.
        unsafe {
            let create = |it: &mut _| call!(cublasLtMatmulDescCreate(it, compute, scale));
            let operation = Owned::create(context, create, |it| call!(cublasLtMatmulDescDestroy(it))).ok()?;
            for (side, matrix) in
                [(Operation::CUBLASLT_MATMUL_DESC_TRANSA, a), (Operation::CUBLASLT_MATMUL_DESC_TRANSB, b)]
            {
                // `CUBLAS_OP_N` is 0, and `CUBLAS_OP_T` is 1.
                set!(cublasLtMatmulDescSetAttribute(operation, side, i32::from(matrix.transposed))).ok()?;
            }
            let (mut best, mut found) = (mem::zeroed::<sys::cublasLtMatmulHeuristicResult_t>(), 0);
            let (handle, [a, b, c]) = (self.handle.raw, layouts.each_ref().map(|layout| layout.raw));
            call!(cublasLtMatmulAlgoGetHeuristic(
                handle,
                operation.raw,
                a,
                b,
                c,
                c,
                preference.raw,
                1,
                &mut best,
                &mut found
            ))
            .ok()?;
            let is_usable = found > 0 && best.state == Status::CUBLAS_STATUS_SUCCESS;
            is_usable.then(|| Product { operation, layouts, algorithm: best.algo, is_double, blas: self.clone() })
        }
    }

    fn layout(&self, matrix: &Matrix, batch: usize) -> Option<Owned<sys::cublasLtMatrixLayout_t>> {
        let (ty, rows, columns) = (data_type(matrix.element)?, matrix.rows as u64, matrix.columns as u64);
        let stride = Layout::CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET;
        // SAFETY: the descriptor is new, and each attribute has the type that the manual gives it.
        unsafe {
            let create = |it: &mut _| call!(cublasLtMatrixLayoutCreate(it, ty, rows, columns, matrix.leading as i64));
            let layout =
                Owned::create(self.handle.context, create, |it| call!(cublasLtMatrixLayoutDestroy(it))).ok()?;
            set!(cublasLtMatrixLayoutSetAttribute(layout, Layout::CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch as i32))
                .ok()?;
            set!(cublasLtMatrixLayoutSetAttribute(layout, stride, matrix.batch_stride as i64)).ok()?;
            Some(layout)
        }
    }

    fn preference(&self, gemm: &Gemm) -> Result<Owned<sys::cublasLtMatmulPreference_t>> {
        let [a, b, c] = gemm.matrices.each_ref().map(alignment);
        // The other ways to add up the parts of a split sum round to the result's type.
        let reduction = sys::cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE as u32;
        let words = [
            (Preference::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reduction),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, c),
        ];
        let workspace = Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
        // SAFETY: the descriptor is new, and each attribute has the type that the manual gives it.
        unsafe {
            let create = |it: &mut _| call!(cublasLtMatmulPreferenceCreate(it));
            let preference =
                Owned::create(self.handle.context, create, |it| call!(cublasLtMatmulPreferenceDestroy(it)))?;
            set!(cublasLtMatmulPreferenceSetAttribute(preference, workspace, WORKSPACE_BYTES as u64))?;
            for (attribute, word) in words {
                set!(cublasLtMatmulPreferenceSetAttribute(preference, attribute, word))?;
            }
            Ok(preference)
        }
    }
}

impl Product {
    /// # Safety
    /// The context is entered, the buffers are the three matrices, and no other thread queues work on the stream
    /// during the call.
    pub(super) unsafe fn launch(&self, stream: CUstream, buffers: &[Address]) -> Result<()> {
        static SINGLE: [f32; 2] = [1.0, 0.0];
        static DOUBLE: [f64; 2] = [1.0, 0.0];
        let [one, zero]: [*const c_void; 2] = match self.is_double {
            true => DOUBLE.each_ref().map(|it| ptr::from_ref(it).cast()),
            false => SINGLE.each_ref().map(|it| ptr::from_ref(it).cast()),
        };
        let on_device = |pointer| ptr::without_provenance_mut::<c_void>(pointer as usize);
        let [a, b, c] = [0, 1, 2].map(|number| on_device(memory::pointer(&buffers[number])));
        let [in_a, in_b, in_c] = self.layouts.each_ref().map(|layout| layout.raw);
        let (handle, workspace) = (self.blas.handle.raw, on_device(self.blas.workspace.raw));
        // SAFETY: as the caller promises. With a factor of zero, `c` is not read.
        unsafe {
            call!(cublasLtMatmul(
                handle,
                self.operation.raw,
                one,
                a,
                in_a,
                b,
                in_b,
                zero,
                c,
                in_c,
                c,
                in_c,
                &self.algorithm,
                workspace,
                WORKSPACE_BYTES,
                stream.cast()
            ))
        }
    }
}
