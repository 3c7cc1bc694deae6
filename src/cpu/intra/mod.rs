//! What the twins of the VP8 and AV1 writers share.

pub(super) mod samples;
pub(super) mod wavefront;
