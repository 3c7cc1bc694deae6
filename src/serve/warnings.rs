//! Warnings, as the value of one header.

use std::fmt::Write;

use serde_json::{Value, json};

/// Proxies commonly refuse a response whose headers are over 4 KiB together.
const MAX_WARNING_BYTES: usize = 2048;

/// Takes each warning's kind and message, and gives JSON in printable ASCII.
/// The first of each kind come first, and a last entry counts any that do
/// not fit.
pub fn header_of(warnings: &[(&str, String)]) -> String {
    let earlier_alike =
        |at: usize| warnings[..at].iter().filter(|other| other.0 == warnings[at].0).count();
    let mut order: Vec<usize> = (0..warnings.len()).collect();
    order.sort_by_cached_key(|&at| earlier_alike(at));
    let entry = |kind: &str, message: &str| ascii(&json!({ "kind": kind, "message": message }));
    let mut room = MAX_WARNING_BYTES;
    let mut entries = Vec::new();
    for (kind, message) in order.into_iter().map(|at| &warnings[at]) {
        let entry = entry(kind, message);
        if let Some(left) = room.checked_sub(entry.len() + 1) {
            room = left;
            entries.push(entry);
        }
    }
    if let left_out @ 1.. = warnings.len() - entries.len() {
        entries.push(entry("more", &format!("{left_out} more did not fit this header")));
    }
    format!("[{}]", entries.join(","))
}

fn ascii(json: &Value) -> String {
    let mut text = String::new();
    for unit in json.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => text.push(byte.into()),
            _ => _ = write!(text, "\\u{unit:04x}"),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_stay_text_and_fit_a_header() {
        let odd = "é\r\nSet-Cookie: \"a\" \u{7f} 🙂";
        let mut warnings: Vec<_> =
            (0..99).map(|frame| ("damaged", format!("frame {frame}"))).collect();
        warnings.push(("ignored", odd.into()));

        let header = header_of(&warnings);
        assert!(header.len() < 2200 && header.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        let entries: Vec<Value> = serde_json::from_str(&header).unwrap();
        assert_eq!(entries[1], json!({ "kind": "ignored", "message": odd }));
        let last = format!("{} more did not fit this header", 101 - entries.len());
        assert_eq!(entries[entries.len() - 1]["message"], last);
    }
}
