//! Strict W3C Trace Context. The SDK's propagator accepts malformed values and cannot say why it refuses one.
//!
//! Errors never quote the input, which may be huge or hold a secret.

use std::fmt;

use opentelemetry::trace::{SpanId, TraceId};

#[doc(hidden)]
pub use crate::released::context::*;

const SAMPLED: u8 = 0x01;
const RANDOM: u8 = 0x02;
const MAX_TRACEPARENT: usize = 512;
const MAX_TRACESTATE: usize = 512;
const MAX_MEMBERS: usize = 32;
pub const MAX_BAGGAGE: usize = 8192;
const BLANKS: [char; 2] = [' ', '\t'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TraceContext {
    pub trace_id: TraceId,
    pub span_id: SpanId,
    pub flags: u8,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    #[error("it is too long: {0} bytes, where 55 are expected")]
    TraceparentTooLong(usize),
    #[error("its {name} is not {digits} lowercase hex digits")]
    NotHex { name: &'static str, digits: usize },
    #[error("version ff is forbidden")]
    ForbiddenVersion,
    #[error("version 00 allows nothing after the flags")]
    TrailingFields,
    #[error("its trace ID is all zeros")]
    ZeroTraceId,
    #[error("its parent ID is all zeros")]
    ZeroParentId,
    #[error("it has more than {MAX_MEMBERS} members")]
    TooManyMembers,
    #[error("member {0} is not a valid key=value")]
    BadMember(usize),
    #[error("it is {0} bytes, over the limit of 8 KiB")]
    BaggageTooLong(usize),
    #[error("it holds a control character")]
    ControlCharacter,
}

impl TraceContext {
    pub fn new(trace_id: TraceId, span_id: SpanId, sampled: bool) -> Self {
        Self { trace_id, span_id, flags: if sampled { SAMPLED } else { 0 } }
    }

    pub(crate) fn from_traceparent(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_TRACEPARENT {
            return Err(Error::TraceparentTooLong(text.len()));
        }
        let mut parts = text.trim_matches(BLANKS).splitn(5, '-');
        let mut field = |name: &'static str, digits: usize| {
            let is_hex =
                |part: &&str| part.len() == digits && part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
            let value = parts.next().filter(is_hex).and_then(|part| u128::from_str_radix(part, 16).ok());
            value.ok_or(Error::NotHex { name, digits })
        };
        let (version, trace, span, flags) =
            (field("version", 2)?, field("trace ID", 32)?, field("parent ID", 16)?, field("flags field", 2)?);
        match version {
            0xff => Err(Error::ForbiddenVersion),
            0 if parts.next().is_some() => Err(Error::TrailingFields),
            _ if trace == 0 => Err(Error::ZeroTraceId),
            _ if span == 0 => Err(Error::ZeroParentId),
            _ => Ok(Self {
                trace_id: trace.into(),
                span_id: (span as u64).into(),
                flags: flags as u8 & (SAMPLED | RANDOM),
            }),
        }
    }

    pub fn is_sampled(&self) -> bool {
        self.flags & SAMPLED != 0
    }

    pub fn with_span(self, span_id: SpanId) -> Self {
        Self { span_id, ..self }
    }
}

impl fmt::Display for TraceContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{}-{}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}

/// Validates a tracestate and writes it out again, cut to 512 characters as the standard describes.
pub(crate) fn clean_tracestate(text: &str) -> Result<String, Error> {
    let mut members: Vec<&str> = Vec::new();
    let listed = text.split(',').map(|member| member.trim_matches(BLANKS)).filter(|member| !member.is_empty());
    for (number, member) in (1..).zip(listed) {
        if number > MAX_MEMBERS {
            return Err(Error::TooManyMembers);
        }
        let key = member_key(member).ok_or(Error::BadMember(number))?;
        if members.iter().all(|kept| member_key(kept) != Some(key)) {
            members.push(member);
        }
    }
    while members.iter().map(|member| member.len() + 1).sum::<usize>() > MAX_TRACESTATE + 1 {
        let long = members.iter().rposition(|member| member.len() > 128);
        members.remove(long.unwrap_or(members.len() - 1));
    }
    Ok(members.join(","))
}

fn member_key(member: &str) -> Option<&str> {
    let (key, value) = member.split_once('=')?;
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let valid = key.len() <= 256
        && key.starts_with(plain)
        && key.chars().all(|c| plain(c) || "_-*/@".contains(c))
        && (1..=256).contains(&value.len())
        && value.bytes().all(|b| matches!(b, b' '..=b'~') && b != b'=');
    valid.then_some(key)
}

/// Baggage is passed on as it is, if it is fit to be an environment variable.
pub(crate) fn clean_baggage(text: &str) -> Result<String, Error> {
    if text.len() > MAX_BAGGAGE {
        Err(Error::BaggageTooLong(text.len()))
    } else if text.chars().any(|c| c.is_control() && c != '\t') {
        Err(Error::ControlCharacter)
    } else {
        Ok(text.trim_matches(BLANKS).into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    const SPAN: &str = "00f067aa0ba902b7";

    #[test]
    fn accepts_and_normalises() {
        for (text, flags) in [
            (format!("00-{TRACE}-{SPAN}-01"), "01"),
            (format!(" \t00-{TRACE}-{SPAN}-03 "), "03"),
            (format!("00-{TRACE}-{SPAN}-fc"), "00"),
            (format!("cc-{TRACE}-{SPAN}-01-later-fields"), "01"),
        ] {
            assert_eq!(
                TraceContext::from_traceparent(&text).unwrap().to_string(),
                format!("00-{TRACE}-{SPAN}-{flags}")
            );
        }
    }

    #[test]
    fn says_what_is_wrong() {
        for (text, fault) in [
            (format!("0-{TRACE}-{SPAN}-01"), "version"),
            (format!("ff-{TRACE}-{SPAN}-01"), "forbidden"),
            (format!("00-{}-{SPAN}-01", &TRACE[1..]), "trace ID is not"),
            (format!("00-+{}-{SPAN}-01", &TRACE[1..]), "trace ID is not"),
            (format!("00-{}-{SPAN}-01", TRACE.to_uppercase()), "trace ID is not"),
            (format!("00-{TRACE}-{}-01", &SPAN[1..]), "parent ID is not"),
            (format!("00-{TRACE}-{SPAN}-1"), "flags"),
            (format!("00-{TRACE}-{SPAN}-01-"), "nothing after"),
            (format!("00-{:032}-{SPAN}-01", 0), "trace ID is all zeros"),
            (format!("00-{TRACE}-{:016}-01", 0), "parent ID is all zeros"),
            ("a".repeat(9000), "too long"),
        ] {
            let error = TraceContext::from_traceparent(&text).unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
        }
    }

    #[test]
    fn tracestate_follows_the_standard() {
        assert_eq!(clean_tracestate(" a=1,, foo@@bar= x ,a=2").unwrap(), "a=1,foo@@bar= x");
        assert_eq!(clean_tracestate("").unwrap(), "");
        let many = (0..33).map(|n| format!("k{n}=v")).collect::<Vec<_>>().join(",");
        for bad in ["foo=,bar=3", "a==b", "=b", "A=b", "a=é", "a", &many] {
            assert!(clean_tracestate(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_long_tracestate_loses_its_long_members_first() {
        let (long, short) = ("x".repeat(250), "y".repeat(100));
        let kept = clean_tracestate(&format!("a={long},b={short},c={long},d={short}")).unwrap();
        assert_eq!(kept, format!("a={long},b={short},d={short}"));
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn what_is_accepted_survives_a_round_trip(text in "[ 0-9a-fé+]{1,3}-[0-1a]{31,33}-[0f]{15,17}-[0-3]{1,3}(-.?)?") {
            if let Ok(context) = TraceContext::from_traceparent(&text) {
                prop_assert_eq!(TraceContext::from_traceparent(&context.to_string()), Ok(context));
                prop_assert_eq!(context.to_string().len(), 55);
            }
        }

        #[test]
        fn a_cleaned_tracestate_is_stable_and_short(text in "([a-c@]{1,3}=[ -+]{0,200}[, ]{1,2}){0,8}") {
            if let Ok(clean) = clean_tracestate(&text) {
                prop_assert!(clean.len() <= MAX_TRACESTATE);
                prop_assert_eq!(clean_tracestate(&clean), Ok(clean));
            }
        }
    }
}
