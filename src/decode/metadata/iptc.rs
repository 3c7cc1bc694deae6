//! IPTC's records, as one of Photoshop's resources.

const RESOURCE: &[u8] = b"8BIM";
const IPTC: [u8; 2] = [4, 4];

/// What a JPEG's segment of resources begins with.
pub(crate) const JPEG_PREFIX: &[u8] = b"Photoshop 3.0\0";

pub(crate) fn among_resources(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        let (kind, tail) = rest.strip_prefix(RESOURCE)?.split_first_chunk()?;
        let name_bytes = (1 + usize::from(*tail.first()?)).next_multiple_of(2);
        let (length, tail) = tail.get(name_bytes..)?.split_first_chunk()?;
        let length = u32::from_be_bytes(*length) as usize;
        if *kind == IPTC {
            return tail.get(..length);
        }
        rest = tail.get(length.next_multiple_of(2)..)?;
    }
}

pub(crate) fn as_resource(records: &[u8]) -> Vec<u8> {
    let no_name = [0, 0];
    let length = (records.len() as u32).to_be_bytes();
    [RESOURCE, &IPTC, &no_name, &length, records, &[0][..records.len() % 2]].concat()
}

/// The by-line, the credit and the copyright alone. It is empty if there is none of those.
pub(crate) fn only_rights(mut records: &[u8]) -> Vec<u8> {
    const MARKER: u8 = 0x1c;
    /// Each is the number of a record, and of a data set in it.
    const RIGHTS: [[u8; 2]; 3] = [[2, 80], [2, 110], [2, 116]];
    /// The character set and the version say how to read the others.
    const FRAMING: [[u8; 2]; 2] = [[1, 90], [2, 0]];
    let mut kept = Vec::new();
    let mut has_rights = false;
    // A length with its top bit set is that of a preview, which comes after all text.
    while let [MARKER, record, set, high @ ..0x80, low, ..] = *records
        && let Some((own, rest)) =
            records.split_at_checked(5 + usize::from(u16::from_be_bytes([high, low])))
    {
        has_rights |= RIGHTS.contains(&[record, set]);
        if RIGHTS.contains(&[record, set]) || FRAMING.contains(&[record, set]) {
            kept.extend(own);
        }
        records = rest;
    }
    if has_rights { kept } else { Vec::new() }
}
