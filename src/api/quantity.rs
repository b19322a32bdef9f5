//! Arithmetic on Kubernetes quantities, in thousandths as the scheduler does it.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

#[doc(hidden)]
pub use crate::released::quantity::*;

/// The quantity in thousandths, rounded up. `None` if it is malformed, negative or absurdly large.
pub fn millis(quantity: &Quantity) -> Option<i128> {
    let text = quantity.0.strip_prefix('+').unwrap_or(&quantity.0);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u64 = format!("{whole}{fraction}").parse().ok()?;
    let (binary, decimal): (u32, i32) = match suffix {
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        _ => {
            match (power(suffix, &["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]), power(suffix, &["k", "M", "G", "T", "P", "E"]))
            {
                (Some(power), _) => (10 * u32::from(power), 0),
                (_, Some(power)) => (0, 3 * i32::from(power)),
                _ => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
            }
        }
    };
    let exponent = decimal + 3 - i32::try_from(fraction.len()).ok()?;
    let (scaled, scale) = (u128::from(digits) << binary, 10u128.checked_pow(exponent.unsigned_abs())?);
    let millis = if exponent < 0 { scaled.div_ceil(scale) } else { scaled.checked_mul(scale)? };
    i128::try_from(millis).ok().filter(|millis| *millis <= i128::from(i64::MAX) * 1000)
}

/// The quantity in whole units, rounded up.
pub fn units(quantity: &Quantity) -> Option<i64> {
    i64::try_from((millis(quantity)? + 999) / 1000).ok()
}

pub fn from_millis(millis: i128) -> Quantity {
    Quantity(if millis % 1000 == 0 { (millis / 1000).to_string() } else { format!("{millis}m") })
}

fn power(suffix: &str, suffixes: &[&str]) -> Option<u8> {
    (1..).zip(suffixes).find(|(_, known)| **known == suffix).map(|(power, _)| power)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_notation() {
        let cases = [
            ("2", 2000),
            ("0.5", 500),
            (".5", 500),
            ("250m", 250),
            ("1n", 1),
            ("1.5Ki", 1_536_000),
            ("1e3", 1_000_000),
        ];
        for (text, expected) in cases.into_iter().chain([("1E", 10i128.pow(21)), ("+2k", 2_000_000), ("5E-1", 500)]) {
            assert_eq!(millis(&Quantity(text.into())), Some(expected), "{text}");
        }
    }

    #[test]
    fn refuses_what_kubernetes_would() {
        for text in ["", "-1", "1.2.3", "4GB", "Gi", "1 Gi", "1e99", "99999999999999999999999", "."] {
            assert_eq!(millis(&Quantity(text.into())), None, "{text}");
        }
    }
}
