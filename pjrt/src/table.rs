//! `PJRT_Api` and its extensions: the tables of functions, in the order of the C header.

use std::panic::{self, AssertUnwindSafe};

use crate::abi::{Destroy, Extension, Header, Owned, Query, Ref, Text, Versioned, destroy};
use crate::buffer::Buffer;
use crate::channels::Stream;
use crate::client::Client;
use crate::error::{Code, Error, Result};
use crate::executable::Executable;
use crate::{buffer, channels, client, error, event, executable, execute, layout, memory, signature, transfer};

pub type Function = unsafe extern "C" fn(*mut Header) -> Owned<Error>;

/// Calls a function of the API for C: with checked arguments, with subnormals, and without unwinding.
///
/// # Safety
/// `args` is null, or points to an `A` that is as large as its header says.
pub unsafe fn call<A: Versioned>(name: &str, args: *mut Header, function: fn(&mut A) -> Result) -> Owned<Error> {
    let _subnormals = crate::subnormals::Kept::begin();
    let checked = || {
        Ref::to(args.cast::<A>()).checked()?;
        // SAFETY: it has every field of an `A`, and is ours during the call.
        function(unsafe { &mut *args.cast() })
    };
    Error::status(panic::catch_unwind(AssertUnwindSafe(checked)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref().map(String::as_str).or(payload.downcast_ref().copied());
        Err(Error::new(Code::INTERNAL, format!("xlift panicked in PJRT_{name}: {}", message.unwrap_or("no message"))))
    }))
}

/// Declares a table, in which a name with no function is unimplemented. Tests get the layout of each one's arguments.
macro_rules! functions {
    ($table:ident, $layouts:ident: [$($name:ident $(= $function:expr)?,)*]) => {
        const $table: [Function; [$(stringify!($name)),*].len()] = [$(functions!(@entry $name $($function)?)),*];
        #[cfg(test)]
        pub const $layouts: &[(&str, &[&[usize]])] = &[$((stringify!($name), &[$(bounds($function))?])),*];
    };
    (@entry $name:ident $function:expr) => {{
        unsafe extern "C" fn entry(args: *mut Header) -> Owned<Error> {
            // SAFETY: the C header gives this entry the arguments that the function takes.
            unsafe { call(stringify!($name), args, $function) }
        }
        entry
    }};
    (@entry $name:ident) => {{
        extern "C" fn entry(_: *mut Header) -> Owned<Error> {
            Error::unimplemented(concat!("xlift does not implement PJRT_", stringify!($name))).into()
        }
        entry
    }};
}

#[cfg(test)]
const fn bounds<A: Versioned>(_: fn(&mut A) -> Result) -> &'static [usize] {
    A::BOUNDS
}

#[repr(C)]
pub struct Api {
    header: Header,
    version: Version,
    destroy_error: extern "C" fn(&mut Destroy<Error>),
    error_message: extern "C" fn(&mut Query<Error, Text>),
    functions: [Function; CORE.len()],
}

#[repr(C)]
struct Version(Header, i32, i32);

#[repr(C)]
struct ExtensionTable<const N: usize>(Extension, [Function; N]);

impl<const N: usize> ExtensionTable<N> {
    const fn new(kind: u32, next: Ref<std::ffi::c_void>, functions: [Function; N]) -> Self {
        Self(Extension { size: size_of::<Self>(), kind, next }, functions)
    }
}

pub static API: Api = Api {
    header: Header::new(size_of::<Api>(), Ref::to(&LAYOUTS_EXTENSION).erased()),
    version: Version(Header::new(size_of::<Version>(), Ref::NULL), 0, 115),
    destroy_error: error::destroy,
    error_message: error::message,
    functions: CORE,
};

// Without these two, a caller learns layouts and shardings by converting each program to HLO, which is slow.
static LAYOUTS_EXTENSION: ExtensionTable<{ LAYOUTS.len() }> =
    ExtensionTable::new(4, Ref::to(&SHARDINGS_EXTENSION).erased(), LAYOUTS);
static SHARDINGS_EXTENSION: ExtensionTable<{ SHARDINGS.len() }> = ExtensionTable::new(19, Ref::NULL, SHARDINGS);

functions! {
    CORE, CORE_ARGUMENTS: [
        Error_GetCode = error::code,
        Plugin_Initialize = client::initialize,
        Plugin_Attributes = client::plugin_attributes,
        Event_Destroy = event::destroy,
        Event_IsReady = event::is_ready,
        Event_Error = event::wait,
        Event_Await = event::wait,
        Event_OnReady = event::on_ready,
        Client_Create = client::create,
        Client_Destroy = destroy::<Client>,
        Client_PlatformName = client::platform_name,
        Client_ProcessIndex = client::index,
        Client_PlatformVersion = client::platform_version,
        Client_Devices = client::devices,
        Client_AddressableDevices = client::devices,
        Client_LookupDevice = client::lookup_device,
        Client_LookupAddressableDevice = client::lookup_device,
        Client_AddressableMemories = client::memories,
        Client_Compile = executable::compile,
        Client_DefaultDeviceAssignment = client::assign_devices,
        Client_BufferFromHostBuffer = transfer::from_host,
        DeviceDescription_Id = client::index,
        DeviceDescription_ProcessIndex = client::index,
        DeviceDescription_Attributes = client::description_attributes,
        DeviceDescription_Kind = client::device_kind,
        DeviceDescription_DebugString = client::device_label,
        DeviceDescription_ToString = client::device_label,
        Device_GetDescription = client::description,
        Device_IsAddressable = client::is_addressable,
        Device_LocalHardwareId = client::index,
        Device_AddressableMemories = client::memories,
        Device_DefaultMemory = client::default_memory,
        Device_MemoryStats,
        Memory_Id = memory::id,
        Memory_Kind = memory::kind,
        Memory_DebugString = memory::kind,
        Memory_ToString = memory::kind,
        Memory_AddressableByDevices = memory::devices,
        Executable_Destroy = destroy::<Executable>,
        Executable_Name = executable::name,
        Executable_NumReplicas = executable::device_count,
        Executable_NumPartitions = executable::device_count,
        Executable_NumOutputs = signature::result_count,
        Executable_SizeOfGeneratedCodeInBytes,
        Executable_GetCostAnalysis = executable::costs,
        Executable_OutputMemoryKinds = signature::result_memory_kinds,
        Executable_OptimizedProgram = executable::program,
        Executable_Serialize = executable::serialize,
        LoadedExecutable_Destroy = destroy::<Executable>,
        LoadedExecutable_GetExecutable = executable::share,
        LoadedExecutable_AddressableDevices = executable::devices,
        LoadedExecutable_Delete = executable::delete,
        LoadedExecutable_IsDeleted = executable::is_deleted,
        LoadedExecutable_Execute = execute::execute,
        Executable_DeserializeAndLoad = executable::deserialize,
        LoadedExecutable_Fingerprint,
        Buffer_Destroy = destroy::<Buffer>,
        Buffer_ElementType = buffer::element_type,
        Buffer_Dimensions = buffer::dimensions,
        Buffer_UnpaddedDimensions = buffer::dimensions,
        Buffer_DynamicDimensionIndices = buffer::dynamic_dimensions,
        Buffer_GetMemoryLayout,
        Buffer_OnDeviceSizeInBytes = buffer::size,
        Buffer_Device = buffer::device,
        Buffer_Memory = buffer::memory,
        Buffer_Delete = buffer::delete,
        Buffer_IsDeleted = buffer::is_deleted,
        Buffer_CopyToDevice = transfer::copy_to_device,
        Buffer_ToHostBuffer = transfer::to_host,
        Buffer_IsOnCpu = buffer::is_on_cpu,
        Buffer_ReadyEvent = buffer::ready_event,
        Buffer_UnsafePointer = buffer::address,
        Buffer_IncreaseExternalReferenceCount = buffer::pin,
        Buffer_DecreaseExternalReferenceCount = buffer::unpin,
        Buffer_OpaqueDeviceMemoryDataPointer = buffer::address,
        CopyToDeviceStream_Destroy = destroy::<Stream>,
        CopyToDeviceStream_AddChunk = channels::add_chunk,
        CopyToDeviceStream_TotalBytes = channels::total_bytes,
        CopyToDeviceStream_GranuleSize = channels::granule_size,
        CopyToDeviceStream_CurrentBytes = channels::current_bytes,
        TopologyDescription_Create,
        TopologyDescription_Destroy,
        TopologyDescription_PlatformName,
        TopologyDescription_PlatformVersion,
        TopologyDescription_GetDeviceDescriptions,
        TopologyDescription_Serialize,
        TopologyDescription_Attributes,
        Compile,
        Executable_OutputElementTypes = signature::result_types,
        Executable_OutputDimensions = signature::result_dimensions,
        Buffer_CopyToMemory = transfer::copy_to_memory,
        Client_CreateViewOfDeviceBuffer,
        Executable_Fingerprint,
        Client_TopologyDescription,
        Executable_GetCompiledMemoryStats = executable::memory_use,
        Memory_Kind_Id = memory::id,
        ExecuteContext_Create,
        ExecuteContext_Destroy,
        Buffer_CopyRawToHost,
        AsyncHostToDeviceTransferManager_Destroy,
        AsyncHostToDeviceTransferManager_TransferData,
        Client_CreateBuffersForAsyncHostToDevice,
        AsyncHostToDeviceTransferManager_RetrieveBuffer,
        AsyncHostToDeviceTransferManager_Device,
        AsyncHostToDeviceTransferManager_BufferCount,
        AsyncHostToDeviceTransferManager_BufferSize,
        AsyncHostToDeviceTransferManager_SetBufferError,
        AsyncHostToDeviceTransferManager_AddMetadata,
        Client_DmaMap,
        Client_DmaUnmap,
        Client_CreateUninitializedBuffer,
        Client_UpdateGlobalProcessInfo,
        TopologyDescription_Deserialize,
        Client_CreateAliasBuffer,
        Client_FulfillAliasBuffer,
        LoadedExecutable_GetDeviceAssignment = executable::device_assignment,
        Client_CreateErrorBuffer,
        AsyncHostToDeviceTransferManager_TransferLiteral,
        Buffer_CopyRawToHostFuture,
        Device_PoisonExecution,
        Device_CreateAsyncTrackingEvent,
        AsyncTrackingEvent_Destroy,
        Executable_GetCompileOptions,
        Buffer_DonateWithControlDependency,
        Event_Create,
        Event_Set,
        Device_GetAttributes = client::device_attributes,
        Client_Load,
        LoadedExecutable_AddressableDeviceLogicalIds = executable::logical_ids,
        Buffer_Bitcast,
        Error_ForEachPayload = error::for_each_payload,
        TopologyDescription_Fingerprint,
        Executable_ParameterMemoryKinds = signature::parameter_memory_kinds,
        Device_ClearMemoryStats,
        TopologyDescription_MakeCanonicalShapeForMemorySpace,
        TopologyDescription_GetMemorySpaceKindIds,
    ]
}

functions! {
    LAYOUTS, LAYOUTS_ARGUMENTS: [
        Layouts_MemoryLayout_Destroy = layout::destroy,
        Layouts_MemoryLayout_Serialize = layout::serialize,
        Layouts_PJRT_Client_GetDefaultLayout = layout::default,
        Layouts_PJRT_Buffer_MemoryLayout = layout::of_buffer,
        Layouts_PJRT_Topology_GetDefaultLayout,
        Layouts_PJRT_Executable_GetOutputLayouts = signature::result_layouts,
        Layouts_PJRT_Executable_GetParameterLayouts = signature::parameter_layouts,
    ]
}

functions! {
    SHARDINGS, SHARDINGS_ARGUMENTS: [
        Shardings_PJRT_Executable_ParameterShardings = signature::parameter_shardings,
        Shardings_PJRT_Executable_OutputShardings = signature::result_shardings,
    ]
}
