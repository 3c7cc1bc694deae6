//! Replaces the helper that cust's build scripts call, so that no toolkit is needed or linked.

/// Links nothing: frameseam defines the driver's symbols and resolves them at run time.
pub fn include_cuda() {}
