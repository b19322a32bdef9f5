//! Stated limits, set well above real use.

/// Child Jobs of one TrainJob.
pub const JOBS: i64 = 1_000;
/// Pods of one TrainJob, at one time.
pub const PODS: i64 = 20_000;
/// A Kubernetes name that is also a hostname or a label value.
pub const NAME: usize = 63;
/// `onJobFailureMessagePatterns` of all of a runtime's rules.
pub(crate) const PATTERNS: usize = 128;
/// The length of one of them.
pub(crate) const PATTERN_BYTES: usize = 1024;
/// The size of a TrainJob's spec, times the number of replicated jobs that it is applied to.
pub(crate) const EXPANDED_SPEC_BYTES: usize = 32 << 20;
