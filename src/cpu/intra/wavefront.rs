//! Rows that are coded side by side, each a little behind the one above.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::runtime::{Result, Runtime};

/// A row's place in the wavefront. It hands an `Edge` down for each of its columns.
pub(in crate::cpu) struct Neighbours<Edge> {
    from_above: Option<Receiver<Edge>>,
    to_below: SyncSender<Edge>,
}

impl<Edge> Neighbours<Edge> {
    /// Waits for the next edge of the row above. The first row gets `outside`. It is `None` if the row
    /// above has stopped early, and this one must then stop too.
    pub fn next_above(&self, outside: Edge) -> Option<Edge> {
        self.from_above.as_ref().map_or(Some(outside), |above| above.recv().ok())
    }

    pub fn hand_down(&self, edge: Edge) {
        // The last row has nobody below.
        self.to_below.send(edge).ok();
    }
}

/// Calls `code` for each of `rows`, on up to `threads` threads.
pub(in crate::cpu) fn run<Row: Send, Edge: Send>(
    rows: impl Iterator<Item = Row> + Send,
    columns: usize,
    threads: usize,
    runtime: &Runtime<'_>,
    code: impl Fn(Row, &Neighbours<Edge>) -> Option<()> + Sync,
) -> Result<()> {
    let mut last_receiver = None;
    // Rows are taken in order, so a thread waits only for one that is at work.
    let tasks = rows.map(|row| {
        let (to_below, receiver) = sync_channel(columns);
        (row, Neighbours { from_above: last_receiver.replace(receiver), to_below })
    });
    let tasks = tasks.take_while(|_| runtime.stop.check().is_ok());
    // With more threads than this, they would mostly wait for each other.
    let helpers = threads.min(columns / 3).saturating_sub(1);
    runtime.workers.share_out(tasks, helpers, |(row, neighbours)| _ = code(row, &neighbours))?;
    runtime.stop.check()
}
