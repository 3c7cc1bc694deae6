//! Identical requests that are in flight together share one fetch and one job.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, WeakShared};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

type Table<T> = Mutex<HashMap<String, WeakShared<BoxFuture<'static, T>>>>;

pub(super) struct Flights<T> {
    under_way: Arc<Table<T>>,
    /// Requests that have shared another's work.
    pub joined: Counter,
}

/// Takes its work off the table once that ends or is abandoned.
struct Entry<T> {
    table: Arc<Table<T>>,
    key: String,
}

impl<T> Drop for Entry<T> {
    fn drop(&mut self) {
        self.table.lock().remove(&self.key);
    }
}

impl<T: Clone + Send + Sync + 'static> Flights<T> {
    pub fn new() -> Self {
        Self { under_way: Arc::default(), joined: Counter::default() }
    }

    /// Gives the result of `work`, or of the work that is already under way for `key`. That goes on for
    /// as long as any request waits for it.
    pub async fn share(&self, key: String, work: impl Future<Output = T> + Send + 'static) -> T {
        let flight = {
            let mut under_way = self.under_way.lock();
            if let Some(earlier) = under_way.get(&key).and_then(WeakShared::upgrade) {
                self.joined.inc();
                earlier
            } else {
                let entry = Entry { table: self.under_way.clone(), key: key.clone() };
                let own = async move {
                    let _until_it_ends = entry;
                    work.await
                };
                let own = own.boxed().shared();
                under_way.extend(own.downgrade().map(|weak| (key, weak)));
                own
            }
        };
        flight.await
    }
}
