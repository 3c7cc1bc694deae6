//! What a device's jobs share: its context, and pools of memory, streams and video decoders.

use std::cell::OnceCell;
use std::sync::Arc;

use cust::stream::{Stream, StreamFlags};
use parking_lot::Mutex;

use super::context::Context;
use super::pool::{Kind, Pool};
use super::video::{Codec, Decoders};
use crate::pixels::Shape;
use crate::runtime::{MemoryStats, Result};

/// The two streams that a job borrows.
pub(super) struct Streams {
    pub work: Stream,
    /// Made when first needed. Streams share the device's few queues in the order of their making,
    /// so unused ones would crowd the work onto half of those.
    pub downloads: OnceCell<Stream>,
}

impl Streams {
    pub fn downloads(&self, context: &Context) -> Result<&Stream> {
        match self.downloads.get() {
            Some(stream) => Ok(stream),
            None => new_stream(context).map(|stream| self.downloads.get_or_init(|| stream)),
        }
    }
}

fn new_stream(context: &Context) -> Result<Stream> {
    context.call("create a stream", || Stream::new(StreamFlags::NON_BLOCKING, None))
}

pub(crate) struct Resources {
    pub context: Arc<Context>,
    /// By [`Kind`].
    pub(super) pools: [Arc<Pool>; 2],
    pub(super) decoders: Decoders,
    idle_streams: Mutex<Vec<Streams>>,
}

impl Resources {
    pub fn new(context: Context, device_cap: u64, pinned_cap: u64, pooling: bool) -> Self {
        let context = Arc::new(context);
        let pool = |kind: Kind, cap: u64| Arc::new(Pool::new(context.clone(), kind, cap, pooling));
        let pools = [pool(Kind::Device, device_cap), pool(Kind::Pinned, pinned_cap)];
        let decoders = Decoders::new(pools[Kind::Device as usize].clone());
        Self { context, pools, decoders, idle_streams: Mutex::default() }
    }

    pub(super) fn take_streams(&self) -> Result<Streams> {
        if let Some(streams) = self.idle_streams.lock().pop() {
            return Ok(streams);
        }
        Ok(Streams { work: new_stream(&self.context)?, downloads: OnceCell::new() })
    }

    /// The streams must have drained.
    pub(super) fn give_streams(&self, streams: Streams) {
        self.idle_streams.lock().push(streams);
    }

    pub fn warm_decoders(&self, codec: Codec, size: Shape) -> Result<()> {
        self.decoders.warm(codec, size)
    }

    pub fn stats(&self) -> MemoryStats {
        let [device, pinned] = self.pools.each_ref().map(|pool| pool.stats());
        MemoryStats { device, pinned }
    }

    pub fn trim(&self) {
        self.pools.iter().for_each(|pool| pool.trim());
        let streams = std::mem::take(&mut *self.idle_streams.lock());
        self.context.release("destroy a stream", || drop(streams));
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        self.trim();
    }
}
