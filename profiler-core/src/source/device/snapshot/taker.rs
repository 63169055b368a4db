//! A device's state for taking snapshots, and the waits that complete their files when the device or
//! the process ends.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use super::copier::{Copier, LastSet};
use super::flight::{Flights, Takes};
use super::known::Known;
use super::request::{Request, WantedDispatch};
use super::source::ShaderText;
use crate::platform::callbacks::{is_calling_back, unasked};
use crate::platform::errors;
use crate::platform::exit::{self, Ending};
use crate::platform::sync::{Local, lock};
use crate::platform::versions::WGPU_VERSION;
use crate::platform::wait::Instant;
use crate::record::pipeline::PipelineId;
use crate::record::recorder::Gpu;
use crate::snapshot::{Origin, TakeError};
use crate::wgpu::{self, custom::*};

/// How long to wait for the GPU when a device or the process ends. The time to write files is extra.
const LAST_WAIT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The takers and requests that must be finished when the process ends.
struct Unfinished {
    /// The id of the process that owns the lists. A forked child inherits them, but cannot use the
    /// devices.
    process: u32,
    takers: Vec<Local<Weak<Taker>>>,
    requests: Vec<Arc<Request>>,
}

static UNFINISHED: Mutex<Unfinished> =
    Mutex::new(Unfinished { process: 0, takers: Vec::new(), requests: Vec::new() });

/// The state of a device on which snapshots have been asked for.
pub(super) struct Taker {
    pub known: Known,
    pub copier: Copier,
    pub origin: Origin,
    pub flights: Arc<Flights>,
    requests: Mutex<Vec<Arc<Request>>>,
}

impl Taker {
    /// Counts a dispatch for every request. If several requests want it, the first gets the claim, and
    /// the others get later dispatches of the kernel.
    pub fn count(&self, kernel: &PipelineId) -> Option<WantedDispatch> {
        let mut claim = None;
        for request in lock(&self.requests).iter() {
            // By its first dispatch, a program has usually installed its own handlers.
            exit::also_on_signals();
            let new = request.count(kernel, claim.is_none());
            claim = claim.or(new);
        }
        claim
    }

    /// Polls until the submitted snapshots are saved or refused, or `timeout` has passed. Writing a
    /// file restarts the timeout.
    fn wait(&self, timeout: Duration) {
        let (submissions, mut since) = (self.flights.submissions(), Instant::now());
        while !self.flights.have_landed(submissions) && since.elapsed() < timeout {
            let how = wgpu::PollType::Wait { submission_index: None, timeout: Some(POLL_INTERVAL) };
            if self.flights.is_writing() {
                since = Instant::now();
            } else if errors::poll(&self.copier.device, how).is_err() {
                return;
            }
            #[cfg(not(target_family = "wasm"))]
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Like [`wait`](Self::wait), for a thread that is unwinding or has lost its thread-locals. wgpu
    /// cannot be polled from such a thread.
    fn wait_on_new_thread(self: Arc<Self>) {
        #[cfg(not(target_family = "wasm"))]
        if !self.flights.have_landed(u64::MAX) {
            let (flights, mut since) = (self.flights.clone(), Instant::now());
            let wait = move || unasked(|| self.wait(LAST_WAIT));
            let Ok(thread) = crate::platform::sync::spawn("exit", Box::new(wait)) else {
                return;
            };
            // The poll may need a lock that this thread holds, so joining the new thread could block
            // for ever.
            while !thread.is_finished() && since.elapsed() < LAST_WAIT {
                if flights.is_writing() {
                    since = Instant::now();
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

fn finish_all(ending: Ending) {
    let mut unfinished = lock(&UNFINISHED);
    if unfinished.process != std::process::id() {
        return;
    }
    let (takers, requests) =
        (std::mem::take(&mut unfinished.takers), std::mem::take(&mut unfinished.requests));
    drop(unfinished);
    if ending != Ending::LastThread {
        takers.iter().filter_map(|taker| taker.upgrade()).for_each(Taker::wait_on_new_thread);
    }
    requests.iter().for_each(|request| request.end());
}

/// A device's `Taker`. It is empty until snapshots are first asked for.
#[derive(Default)]
pub(crate) struct Snapshots(OnceLock<Arc<Taker>>);

impl Snapshots {
    #[inline]
    pub(super) fn taker(&self) -> Option<&Arc<Taker>> {
        self.0.get()
    }

    #[inline]
    pub(in crate::source::device) fn known(&self) -> Option<&Known> {
        Some(&self.taker()?.known)
    }

    /// Returns `object`, which the program has just made. Once snapshots have started, `note` first
    /// enters it in `Known`.
    #[inline]
    pub(in crate::source::device) fn noting<T>(
        &self,
        object: T,
        note: impl FnOnce(&Known, &T),
    ) -> T {
        if let Some(known) = self.known() {
            note(known, &object);
        }
        object
    }

    /// Calls `create` to make a shader module, and keeps the source once snapshots have started.
    pub(in crate::source::device) fn shader<'a>(
        &self,
        descriptor: wgpu::ShaderModuleDescriptor<'a>,
        checks: wgpu::ShaderRuntimeChecks,
        create: impl FnOnce(wgpu::ShaderModuleDescriptor<'a>) -> DispatchShaderModule,
    ) -> DispatchShaderModule {
        let Some(known) = self.known() else { return create(descriptor) };
        let source = Arc::new(ShaderText::new(&descriptor.source, checks));
        let module = create(descriptor);
        known.sources.insert(&module, source);
        module
    }

    /// Starts noting how the device's objects are made. `own` holds the profiler's handles on `real`.
    pub(super) fn start(&self, own: Gpu, real: DispatchDevice, last_set: Box<dyn LastSet>) {
        self.0.get_or_init(|| {
            let taker = Arc::new(Taker {
                known: Known::default(),
                origin: origin(&own.device),
                copier: Copier::new(own, real, last_set),
                flights: Arc::default(),
                requests: Mutex::default(),
            });
            let mut unfinished = lock(&UNFINISHED);
            unfinished.process = std::process::id();
            unfinished.takers.retain(|taker| taker.strong_count() > 0);
            unfinished.takers.push(Local::new(Arc::downgrade(&taker)));
            taker
        });
    }

    /// Adds a request, unless the device has it already.
    pub(super) fn ask(&self, request: &Arc<Request>) {
        let Some(taker) = self.taker() else { return };
        let add = |list: &mut Vec<Arc<Request>>| {
            let is_new = !list.iter().any(|known| Arc::ptr_eq(known, request));
            list.extend(is_new.then(|| request.clone()));
        };
        add(&mut lock(&taker.requests));
        add(&mut lock(&UNFINISHED).requests);
        exit::at_exit(finish_all);
    }

    /// Call it after each of the program's submissions, with the snapshots that were in it.
    #[inline]
    pub(in crate::source::device) fn submitted(&self, takes: Takes) {
        if let Some(taker) = self.taker() {
            takes.map(&taker.copier.device);
            taker.known.sweep();
        }
    }

    /// Blocks until the submitted snapshots are saved or refused, or the GPU has taken `timeout`.
    pub fn wait(&self, timeout: Duration) {
        self.taker().into_iter().for_each(|taker| taker.wait(timeout));
    }

    /// Like [`wait`](Self::wait), without blocking for the GPU.
    pub async fn wait_async(&self, timeout: Duration) {
        let Some(taker) = self.taker() else { return };
        let (submissions, mut since) = (taker.flights.submissions(), Instant::now());
        let step = |context: &mut std::task::Context<'_>| {
            if taker.flights.is_writing() {
                since = Instant::now();
            }
            if taker.flights.have_landed(submissions)
                || since.elapsed() >= timeout
                || errors::poll(&taker.copier.device, wgpu::PollType::Poll).is_err()
            {
                return std::task::Poll::Ready(());
            }
            context.waker().wake_by_ref();
            std::task::Poll::Pending
        };
        std::future::poll_fn(step).await;
    }

    /// Waits for the files of the submitted snapshots, with polls that the program did not ask for.
    pub fn finish(&self) {
        match self.taker() {
            Some(taker) if std::thread::panicking() => taker.clone().wait_on_new_thread(),
            // Inside a callback we must not poll. The poll that is running will reach our callbacks, or
            // else the end of the process completes the files.
            Some(taker) if !is_calling_back() => unasked(|| taker.wait(LAST_WAIT)),
            _ => {}
        }
    }

    /// Ends the requests that a profiler made, and tells the user which wanted snapshots were not
    /// saved.
    pub fn end_requests(&self) {
        let Some(taker) = self.taker() else { return };
        self.finish();
        let ended: Vec<_> =
            lock(&taker.requests).extract_if(.., |request| !request.is_of_environment).collect();
        let has_ended = |request: &Arc<Request>| ended.iter().any(|it| Arc::ptr_eq(it, request));
        lock(&UNFINISHED).requests.retain(|request| !has_ended(request));
        ended.iter().for_each(|request| request.end());
    }

    /// The files that were saved and the refusals since the last call.
    pub fn take_outcomes(&self) -> Vec<Result<PathBuf, TakeError>> {
        let requests = self.taker().map(|taker| lock(&taker.requests).clone());
        requests.iter().flatten().flat_map(|request| request.take_outcomes()).collect()
    }
}

fn origin(device: &wgpu::Device) -> Origin {
    let adapter = device.adapter_info();
    Origin {
        driver: format!("{} {}", adapter.driver, adapter.driver_info).trim().into(),
        backend: adapter.backend.to_str().into(),
        wgpu_version: WGPU_VERSION,
        software: adapter.device_type == wgpu::DeviceType::Cpu,
        features: device.features().iter_names().map(|(name, _)| name.into()).collect(),
        adapter: adapter.name,
    }
}
