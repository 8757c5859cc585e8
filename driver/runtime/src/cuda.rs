//! The calls of the CUDA driver API that the library makes, each with its return code checked.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use cudarc::driver::result::DriverError;
use cudarc::driver::sys::{self, CUdevice_attribute, CUjit_option, CUmemorytype, CUpointer_attribute, CUresult};
use terrace_timeline::{self as timeline, Track};

use crate::error::{Error, Result};
use crate::stream;

pub fn check(call: &str, code: CUresult) -> Result {
    code.result().map_err(|error| {
        let text = |lookup: fn(&DriverError) -> std::result::Result<&CStr, DriverError>| {
            lookup(&error).map_or("unknown".into(), |text| text.to_string_lossy().into_owned())
        };
        Error::device(format!("{call} failed: {} ({})", text(DriverError::error_string), text(DriverError::error_name)))
    })
}

/// Calls a driver function, and turns its return code into a result that names it.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        check(stringify!($function), sys::$function($($argument),*))
    };
}
pub(crate) use call;

/// The first version with `cuCtxGetId` and PTX 8.0.
const OLDEST_DRIVER: i32 = 12000;

/// Proof that the driver is loaded and has every function used here; cudarc panics otherwise.
#[derive(Clone, Copy)]
pub struct Driver {
    version: (i32, i32),
}

/// Proof that a context is current on this thread.
#[derive(Clone, Copy)]
pub struct Context {
    /// Unlike a context's handle, never used again after the context is destroyed.
    pub id: u64,
    handle: usize,
}

/// The GPU that programs run on.
pub struct DeviceInfo {
    pub name: String,
    /// Ten times the major version plus the minor one: 90 for an H100.
    pub compute_capability: u32,
    /// Whether the host may use managed memory while kernels run.
    pub has_managed_memory: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    /// Pageable or pinned.
    Host,
    Device,
    Managed,
}

/// A loaded module, never unloaded.
#[derive(Clone, Copy)]
pub struct Module(usize);

#[derive(Clone, Copy)]
pub struct Function(usize);

/// A moment in the default stream.
pub struct Event(usize);

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is live, and this is its last use.
        unsafe { sys::cuEventDestroy_v2(self.0 as sys::CUevent) };
    }
}

/// The newest CUDA that the driver runs, as major and minor version.
pub fn driver_version() -> Result<(i32, i32)> {
    Driver::load().clone().map(|driver| driver.version)
}

impl Driver {
    pub fn load() -> &'static Result<Driver> {
        static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
        DRIVER.get_or_init(|| {
            // SAFETY: loading NVIDIA's driver library runs only its own initialisers.
            if !unsafe { sys::is_culib_present() } {
                return Err(Error::device("no GPU: the NVIDIA driver (libcuda.so.1) is not installed"));
            }
            let mut version = 0;
            // SAFETY: `version` is writable.
            unsafe { call!(cuDriverGetVersion(&mut version)) }.map_err(no_gpu)?;
            let (major, minor) = (version / 1000, version % 1000 / 10);
            if version < OLDEST_DRIVER {
                return Err(Error::device(format!(
                    "the NVIDIA driver is for CUDA {major}.{minor}, and 12.0 or later is needed"
                )));
            }
            Ok(Driver { version: (major, minor) })
        })
    }

    /// Whether anything in this process has initialised the driver. If not, there is no device memory.
    pub fn is_initialised(self) -> bool {
        let mut context = null_mut();
        // SAFETY: `context` is writable. The call fails only before, or after a failed, `cuInit`.
        unsafe { sys::cuCtxGetCurrent(&mut context) == CUresult::CUDA_SUCCESS }
    }

    /// The thread's current context. A thread without one is given the first device's primary context.
    pub fn context(self) -> Result<Context> {
        self.context_or_primary(|| 0)
    }

    /// The thread's current context. A thread without one is given the primary context of the device `ordinal`.
    pub fn context_or_primary(self, ordinal: impl FnOnce() -> i32) -> Result<Context> {
        static INITIALISED: OnceLock<Result> = OnceLock::new();
        static PRIMARIES: Mutex<BTreeMap<i32, usize>> = Mutex::new(BTreeMap::new());
        let (mut context, mut device, mut id) = (null_mut(), 0, 0);
        // SAFETY: every pointer is to a writable local, and primary contexts are retained for good.
        unsafe {
            INITIALISED.get_or_init(|| call!(cuInit(0)).map_err(no_gpu)).clone()?;
            call!(cuCtxGetCurrent(&mut context))?;
            if context.is_null() {
                call!(cuDeviceGet(&mut device, ordinal()))?;
                let mut primaries = PRIMARIES.lock().unwrap_or_else(PoisonError::into_inner);
                match primaries.get(&device) {
                    Some(&known) => context = known as sys::CUcontext,
                    None => call!(cuDevicePrimaryCtxRetain(&mut context, device))?,
                }
                primaries.insert(device, context as usize);
                call!(cuCtxSetCurrent(context))?;
            }
            call!(cuCtxGetId(context, &mut id))?;
        }
        Ok(Context { id, handle: context as usize })
    }

    /// The kind of memory at `address`, and for device memory the ordinal of its device.
    pub fn locate(self, address: u64) -> Result<(Memory, i32)> {
        use CUpointer_attribute::*;
        let mut attributes =
            [CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL];
        let mut values = [0i32; 3];
        let mut results = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
        // SAFETY: each attribute is at most 32 bits. The plural call answers zeros for memory that it does not know.
        unsafe { call!(cuPointerGetAttributes(3, attributes.as_mut_ptr(), results.as_mut_ptr(), address)) }?;
        let [kind, managed, ordinal] = values;
        let is_device = kind == CUmemorytype::CU_MEMORYTYPE_DEVICE as i32;
        let memory = if is_device { Memory::Device } else { Memory::Host };
        Ok((if managed != 0 { Memory::Managed } else { memory }, ordinal))
    }
}

fn transfer(track: Track, bytes: usize, copy: impl FnOnce() -> Result) -> Result {
    stream::leave()?;
    timeline::timed(track, "copy", Some(bytes as u64), copy)
}

fn no_gpu(cause: Error) -> Error {
    Error::device(format!("no GPU: {cause}"))
}

impl Context {
    /// The ordinal of the context's device.
    pub fn device(self) -> Result<i32> {
        let mut device = 0;
        // SAFETY: `device` is writable.
        unsafe { call!(cuCtxGetDevice(&mut device)) }.map(|()| device)
    }

    pub fn device_info(self) -> Result<DeviceInfo> {
        let (device, mut major, mut minor, mut managed, mut name) = (self.device()?, 0, 0, 0, [0u8; 256]);
        // SAFETY: every pointer is to a writable local, and `name` has the stated length.
        unsafe {
            use CUdevice_attribute::*;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
            call!(cuDeviceGetAttribute(&mut major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device))?;
            call!(cuDeviceGetAttribute(&mut minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))?;
            call!(cuDeviceGetAttribute(&mut managed, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device))?;
        }
        Ok(DeviceInfo {
            name: text_before_nul(&name),
            compute_capability: (major * 10 + minor) as u32,
            has_managed_memory: managed != 0,
        })
    }

    /// Makes this the context of the calling thread too.
    pub fn make_current(self) -> Result {
        // SAFETY: the thread that has the context waits for this one's work.
        unsafe { call!(cuCtxSetCurrent(self.handle as sys::CUcontext)) }
    }

    /// The moment when the work queued so far is done.
    pub fn mark(self) -> Result<Event> {
        let mut event = null_mut();
        // SAFETY: `event` is writable, and then live.
        unsafe {
            call!(cuEventCreate(&mut event, 0))?;
            let owned = Event(event as usize);
            call!(cuEventRecord(event, null_mut())).map(|()| owned)
        }
    }

    /// The time between two moments that have passed.
    pub fn elapsed(self, from: &Event, to: &Event) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and `milliseconds` is writable.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, from.0 as sys::CUevent, to.0 as sys::CUevent)) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    /// The bytes of the device's memory that are free, and all.
    pub fn memory(self) -> Result<(usize, usize)> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are writable.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| (free, total))
    }

    pub fn memory_at(self, address: u64) -> Result<Memory> {
        Driver::load().clone()?.locate(address).map(|(memory, _)| memory)
    }

    /// At least one byte of device or managed memory, aligned to 256 bytes. `None` if there is no room.
    pub fn allocate(self, bytes: usize, managed: bool) -> Result<Option<u64>> {
        let mut address = 0;
        let global = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: `address` is writable.
        let (name, code) = unsafe {
            match managed {
                true => ("cuMemAllocManaged", sys::cuMemAllocManaged(&mut address, bytes, global)),
                false => ("cuMemAlloc_v2", sys::cuMemAlloc_v2(&mut address, bytes)),
            }
        };
        if code == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            return Ok(None);
        }
        check(name, code).map(|()| Some(address))
    }

    /// Frees what [`Context::allocate`] gave, once the work that may use it is done.
    pub fn free(self, address: u64) -> Result {
        self.synchronize()?;
        self.free_at_once(address)
    }

    pub fn free_at_once(self, address: u64) -> Result {
        // SAFETY: the driver checks the address, and Rust holds no reference into device memory.
        unsafe { call!(cuMemFree_v2(address)) }
    }

    pub fn synchronize(self) -> Result {
        stream::leave()?;
        // SAFETY: the default stream always exists.
        unsafe { call!(cuStreamSynchronize(null_mut())) }
    }

    /// Returns once `host` may be changed.
    ///
    /// # Safety
    /// `bytes` bytes at `host` are readable.
    pub unsafe fn upload(self, device: u64, host: u64, bytes: usize) -> Result {
        // SAFETY: the caller's promise.
        transfer(Track::ToDevice, bytes, || unsafe { call!(cuMemcpyHtoD_v2(device, host as *const c_void, bytes)) })
    }

    /// Uploads `count` runs of `bytes` bytes, which lie `pitch` apart on both sides.
    ///
    /// # Safety
    /// The runs at `host` are readable.
    pub unsafe fn upload_runs(self, device: u64, host: u64, bytes: usize, count: usize, pitch: usize) -> Result {
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            srcHost: host as *const c_void,
            srcDevice: 0,
            srcArray: null_mut(),
            srcPitch: pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            dstHost: null_mut(),
            dstDevice: device,
            dstArray: null_mut(),
            dstPitch: pitch,
            WidthInBytes: bytes,
            Height: count,
        };
        // SAFETY: the caller's promise.
        transfer(Track::ToDevice, bytes * count, || unsafe { call!(cuMemcpy2DUnaligned_v2(&copy)) })
    }

    /// Returns once earlier work and the copy are done.
    ///
    /// # Safety
    /// `bytes` bytes at `host` are writable.
    pub unsafe fn download(self, host: u64, device: u64, bytes: usize) -> Result {
        // SAFETY: the caller's promise.
        transfer(Track::ToHost, bytes, || unsafe { call!(cuMemcpyDtoH_v2(host as *mut c_void, device, bytes)) })
    }

    /// # Safety
    /// Neither side is host memory that Rust holds a reference into.
    pub unsafe fn copy_on_device(self, to: u64, from: u64, bytes: usize) -> Result {
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream::current())) }
    }

    /// Fills `bytes` bytes with the low `width` bytes of `pattern`; `width` is 1, 2 or 4.
    ///
    /// # Safety
    /// `device` is device or managed memory, aligned to `width`.
    pub unsafe fn fill(self, device: u64, bytes: usize, pattern: u32, width: usize) -> Result {
        // SAFETY: the caller's promise.
        unsafe {
            match width {
                1 => call!(cuMemsetD8Async(device, pattern as u8, bytes, stream::current())),
                2 => call!(cuMemsetD16Async(device, pattern as u16, bytes / 2, stream::current())),
                _ => call!(cuMemsetD32Async(device, pattern, bytes / 4, stream::current())),
            }
        }
    }

    /// Lets kernels reach host memory at its own address.
    ///
    /// # Safety
    /// `bytes` bytes at `host` are allocated.
    pub unsafe fn register(self, host: u64, bytes: usize) -> Result {
        stream::leave()?;
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemHostRegister_v2(host as *mut c_void, bytes, sys::CU_MEMHOSTREGISTER_DEVICEMAP)) }
    }

    pub fn unregister(self, host: u64) -> Result {
        // SAFETY: the driver checks the address.
        unsafe { call!(cuMemHostUnregister(host as *mut c_void)) }
    }

    /// # Safety
    /// `ptx` ends with a zero byte.
    pub unsafe fn load_module(self, ptx: *const c_char) -> Result<Module> {
        let (mut module, mut log) = (null_mut(), vec![0u8; 4096]);
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast::<c_void>(), log.len() as *mut c_void];
        // SAFETY: the caller's promise, and `log` has the stated length.
        unsafe { call!(cuModuleLoadDataEx(&mut module, ptx.cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())) }
            .map_err(|error| Error::device(format!("{error} {}", text_before_nul(&log)).trim_end()))?;
        Ok(Module(module as usize))
    }

    pub fn function(self, module: Module, name: &CStr) -> Result<Function> {
        let mut function = null_mut();
        // SAFETY: modules are never unloaded, and `function` is writable.
        unsafe { call!(cuModuleGetFunction(&mut function, module.0 as sys::CUmodule, name.as_ptr())) }?;
        Ok(Function(function as usize))
    }

    /// Lets launches of `function` ask for `bytes` of dynamic shared memory, past the default 48 KiB.
    pub fn allow_shared_memory(self, function: Function, bytes: u32) -> Result {
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is never unloaded.
        unsafe { call!(cuFuncSetAttribute(function.0 as sys::CUfunction, attribute, bytes as i32)) }
    }

    /// # Safety
    /// `parameters` has the address of a value for each of the kernel's.
    pub unsafe fn launch(self, function: Function, shape: [u32; 10], parameters: &[*const u64]) -> Result {
        let list = if parameters.is_empty() { null_mut() } else { parameters.as_ptr().cast_mut().cast() };
        let (function, [gx, gy, gz, bx, by, bz, shared, x, y, z]) = (function.0 as sys::CUfunction, shape);
        let stream = stream::current();
        if [x, y, z] == [1; 3] {
            // SAFETY: the caller's promise. The driver copies the values before it returns.
            return unsafe {
                call!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, list, null_mut()))
            };
        }
        let mut value = sys::CUlaunchAttributeValue { pad: [0; 64] };
        value.clusterDim = sys::CUlaunchAttributeValue_union__bindgen_ty_1 { x, y, z };
        let id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        let mut cluster = sys::CUlaunchAttribute { id, pad: [0; 4], value };
        let config = sys::CUlaunchConfig {
            gridDimX: gx,
            gridDimY: gy,
            gridDimZ: gz,
            blockDimX: bx,
            blockDimY: by,
            blockDimZ: bz,
            sharedMemBytes: shared,
            hStream: stream,
            attrs: &mut cluster,
            numAttrs: 1,
        };
        // SAFETY: as above, and the attribute outlives the call.
        unsafe { call!(cuLaunchKernelEx(&config, function, list, null_mut())) }
    }
}

fn text_before_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
