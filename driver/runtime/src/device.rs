//! What the library remembers about each CUDA context: its loaded kernels and its buffers.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{Mutex, PoisonError};

use terrace_timeline::{self as timeline, Track};

use crate::cuda::{Context, DeviceInfo, Driver, Function, Memory, Module};
use crate::error::{Code, Error, Result};
use crate::pool::Pool;
use crate::view::View;
use crate::{environment, recovery, stopwatch, stream};

/// A constant record in the compiled program, one for each kernel. Its address is the kernel's identity.
#[repr(C)]
pub struct Kernel {
    ptx: *const c_char,
    name: *const c_char,
}

#[derive(Default)]
struct State {
    pool: Pool,
    /// By the address of their PTX.
    modules: BTreeMap<usize, Module>,
    /// By the address of their record, with the most dynamic shared memory allowed so far.
    functions: BTreeMap<usize, (Function, u32)>,
}

thread_local! {
    /// Whether this thread has used the device since it last waited for it.
    static PENDING: Cell<bool> = const { Cell::new(false) };
    static LAUNCHES: Cell<u64> = const { Cell::new(0) };
}

fn with_state<T>(context: Context, action: impl FnOnce(&mut State) -> T) -> T {
    static STATES: Mutex<BTreeMap<u64, State>> = Mutex::new(BTreeMap::new());
    action(STATES.lock().unwrap_or_else(PoisonError::into_inner).entry(context.id).or_default())
}

/// The context for work that this thread is about to queue.
pub fn context() -> Result<Context> {
    PENDING.set(true);
    current_context()
}

pub fn current_context() -> Result<Context> {
    Driver::load().clone()?.context()
}

/// Whether work that this thread has queued may still be running.
pub fn is_busy() -> bool {
    PENDING.get()
}

/// Frees all memory of this thread's context, before the process ends with an error.
pub fn free_all() {
    if let Ok(driver) = Driver::load()
        && driver.is_initialised()
        && let Ok(context) = driver.context()
    {
        with_state(context, |state| std::mem::take(&mut state.pool)).free_all(context);
    }
}

/// The GPU that programs would run on, or why there is none.
pub fn device_info() -> Result<DeviceInfo> {
    current_context()?.device_info()
}

/// Where `view` lies. Does not start the driver, so code that stays on the host runs without a GPU.
pub fn memory_of(view: &View) -> Result<Memory> {
    match Driver::load() {
        Ok(driver) if !view.is_empty() && driver.is_initialised() => driver.context()?.memory_at(view.span().start),
        _ => Ok(Memory::Host),
    }
}

/// Readies this thread for a call on `arrays`, each the position of an argument and its address. A thread without a
/// context is given that of their device. Does not start the driver, unless the call is on a stream.
pub fn prepare_for(arrays: &[(usize, u64)]) -> Result {
    let is_queued = stream::callers().is_some();
    let driver = match Driver::load() {
        Ok(driver) if is_queued || driver.is_initialised() => *driver,
        Err(error) if is_queued => return Err(error.clone()),
        _ => return Ok(()),
    };
    let mut places = arrays.iter().filter_map(|&(_, address)| driver.locate(address).ok());
    let holder = || places.find(|&(memory, _)| memory == Memory::Device).map_or(0, |(_, ordinal)| ordinal);
    let own = driver.context_or_primary(holder)?.device()?;
    for &(position, address) in arrays {
        match driver.locate(address)? {
            (Memory::Device, other) if other != own => {
                let message = format!("argument {position} is on GPU {other}, and this thread's current GPU is {own}");
                return Err(Error::new(Code::BadArgument, message));
            }
            // The stream's earlier work may still write it.
            (Memory::Host, _) => stream::leave()?,
            _ => {}
        }
    }
    Ok(())
}

/// Waits for the work that this thread has queued, unless it is on the caller's stream: the host sees none of that.
pub fn synchronize() -> Result {
    if PENDING.get() && stream::callers().is_none() {
        timeline::timed(Track::Host, "wait", None, || context()?.synchronize())?;
        PENDING.set(false);
    }
    Ok(())
}

pub fn has_room(bytes: usize) -> Result<bool> {
    let context = context()?;
    with_state(context, |state| state.pool.has_room(context, bytes, stream::callers().is_some()))
}

/// `None` if there is no room.
pub fn try_allocate(bytes: usize, managed: bool) -> Result<Option<u64>> {
    let context = context()?;
    if stream::callers().is_some()
        && !managed
        && let Some(address) = with_state(context, |state| state.pool.allocate_in_order(context, bytes))
    {
        return Ok(Some(address));
    }
    stream::leave()?;
    with_state(context, |state| state.pool.allocate(context, bytes, managed))
}

pub fn release(address: u64) -> Result {
    recovery::with_buffers(|buffers| buffers.device.remove(&address));
    let context = context()?;
    if with_state(context, |state| state.pool.ordered.remove(&address)) {
        return stream::OrderedPool::free(address);
    }
    stream::leave()?;
    with_state(context, |state| state.pool.release(context, address))
}

/// How many kernels this thread has launched.
pub fn launch_count() -> u64 {
    LAUNCHES.get()
}

/// Runs `action` on the addresses of device or managed copies of `buffers`, and then copies them back.
pub fn with_device_copies<T>(buffers: &mut [&mut [u8]], managed: bool, action: impl FnOnce(&[u64]) -> T) -> Result<T> {
    let addresses =
        buffers.iter().map(|bytes| environment::allocate(bytes.len(), managed)).collect::<Result<Vec<_>>>()?;
    for (bytes, &address) in buffers.iter().zip(&addresses).filter(|(bytes, _)| !bytes.is_empty()) {
        // SAFETY: the slice has this length.
        unsafe { context()?.upload(address, bytes.as_ptr() as u64, bytes.len()) }?;
    }
    synchronize()?;
    let outcome = action(&addresses);
    for (bytes, &address) in buffers.iter_mut().zip(&addresses).filter(|(bytes, _)| !bytes.is_empty()) {
        // SAFETY: the slice has this length, and is borrowed exclusively.
        unsafe { context()?.download(bytes.as_mut_ptr() as u64, address, bytes.len()) }?;
    }
    addresses.into_iter().try_for_each(release).map(|()| outcome)
}

/// Queues `kernel`. `shape` is the grid's size, the block's size, the bytes of dynamic shared memory and the
/// cluster's size.
///
/// # Safety
/// The record's strings end with a zero byte, and `parameters` has the address of a value for each of the kernel's.
pub unsafe fn launch(kernel: &'static Kernel, shape: [u64; 10], parameters: &[*const u64]) -> Result {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(kernel.name) };
    let failed = |cause| {
        let (name, grid, block) = (name.to_string_lossy(), &shape[..3], &shape[3..6]);
        Error::device(format!("cannot launch {name} on a grid of {grid:?} with blocks of {block:?}: {cause}"))
    };
    if shape.iter().any(|&extent| extent > i32::MAX as u64) {
        return Err(failed(Error::device("a size is past the hardware's limit")));
    }
    let shape = shape.map(|extent| extent as u32);
    LAUNCHES.set(LAUNCHES.get() + 1);
    let context = context()?;
    // SAFETY: the caller's promise.
    unsafe {
        with_state(context, |state| state.function(context, kernel, name, shape[6]))
            .and_then(|function| stopwatch::timed(context, name, || context.launch(function, shape, parameters)))
            .map_err(failed)
    }
}

/// Loads PTX, after a check that it is for this GPU: the driver's own complaint names neither.
fn load(context: Context, ptx: &CStr) -> Result<Module> {
    let text = ptx.to_string_lossy();
    let target = text.lines().find_map(|line| line.strip_prefix(".target sm_")?.split(',').next()).unwrap_or_default();
    let (wanted, gpu) = (target.trim_end_matches('a').parse().unwrap_or(0), context.device_info()?);
    let (name, own) = (gpu.name, gpu.compute_capability);
    if wanted > own || target.ends_with('a') && wanted != own {
        return Err(Error::device(format!(
            "it was built for sm_{target}, and the {name} needs --arch sm_{own} or an older one"
        )));
    }
    // SAFETY: a `CStr` ends with a zero byte.
    unsafe { context.load_module(ptx.as_ptr()) }
}

impl State {
    /// # Safety
    /// The record's PTX ends with a zero byte.
    unsafe fn function(&mut self, context: Context, kernel: &Kernel, name: &CStr, shared: u32) -> Result<Function> {
        let key = std::ptr::from_ref(kernel) as usize;
        let (function, allowed) = match self.functions.get(&key) {
            Some(&(function, allowed)) if shared <= allowed => return Ok(function),
            Some(&known) => known,
            None => {
                let module = match self.modules.get(&(kernel.ptx as usize)) {
                    Some(&module) => module,
                    // SAFETY: the caller's promise.
                    None => load(context, unsafe { CStr::from_ptr(kernel.ptx) })?,
                };
                self.modules.insert(kernel.ptx as usize, module);
                (context.function(module, name)?, 0)
            }
        };
        if shared > allowed {
            context.allow_shared_memory(function, shared)?;
        }
        self.functions.insert(key, (function, shared));
        Ok(function)
    }
}
