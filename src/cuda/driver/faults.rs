//! For tests: makes a chosen driver call fail, and counts what is left behind.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// The calls that take and give back each kind of resource.
const PAIRS: [(&str, &str); 9] = [
    ("cuMemAlloc_v2", "cuMemFree_v2"),
    ("cuMemHostAlloc", "cuMemFreeHost"),
    ("cuStreamCreateWithPriority", "cuStreamDestroy_v2"),
    ("cuEventCreate", "cuEventDestroy_v2"),
    ("cuArrayCreate_v2", "cuArrayDestroy"),
    ("cuTexObjectCreate", "cuTexObjectDestroy"),
    ("cuModuleLoadDataEx", "cuModuleUnload"),
    ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2"),
    ("cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease_v2"),
];

thread_local! {
    /// How many calls are to succeed before one fails, and with what code.
    pub(crate) static FAULT: Cell<Option<(usize, u32)>> = const { Cell::new(None) };
    pub(crate) static FAILED_CALL: Cell<&'static str> = const { Cell::new("") };
    static LAST_CALL: Cell<&'static str> = const { Cell::new("") };
    static HELD: RefCell<BTreeMap<&'static str, i64>> = const { RefCell::new(BTreeMap::new()) };
}

pub(super) fn intercept(name: &'static str, call: impl FnOnce() -> u32) -> u32 {
    let released = PAIRS.iter().find(|pair| pair.1 == name);
    // A wait asks any number of times, so only its first counts.
    let repeated = LAST_CALL.replace(name) == name && name.ends_with("Query");
    let code =
        match FAULT.get().filter(|_| released.is_none() && !repeated && name != "cuGetErrorString")
        {
            Some((0, code)) => {
                FAULT.set(None);
                FAILED_CALL.set(name);
                code
            }
            Some((later, code)) => {
                FAULT.set(Some((later - 1, code)));
                call()
            }
            None => call(),
        };
    if let Some(pair) = released.or(PAIRS.iter().find(|pair| pair.0 == name)).filter(|_| code == 0)
    {
        HELD.with_borrow_mut(|held| {
            *held.entry(pair.0).or_default() += if released.is_some() { -1 } else { 1 }
        });
    }
    code
}

pub(crate) fn assert_nothing_held() {
    HELD.with_borrow(|held| {
        assert!(held.values().all(|&count| count == 0), "after {}: {held:?}", FAILED_CALL.get())
    });
}
