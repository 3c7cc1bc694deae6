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
