//! Makes XMP true of a copy, which is upright and holds nothing but its one picture, or takes all but
//! the rights out of it.

use std::cell::Cell;

use memchr::memmem;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::{NsReader, Writer};

/// The properties that tell of what a phone appends to a photo: a video, a gain map, a depth map,
/// the original, or more XMP. Each is a namespace, and how the names in it begin.
const OF_ATTACHMENTS: [(&str, &str); 10] = [
    ("http://ns.google.com/photos/1.0/camera/", "MotionPhoto"),
    ("http://ns.google.com/photos/1.0/camera/", "MicroVideo"),
    ("http://ns.google.com/photos/1.0/container/", ""),
    ("http://ns.google.com/photos/dd/1.0/device/", ""),
    ("http://ns.google.com/photos/1.0/depthmap/", ""),
    ("http://ns.google.com/photos/1.0/image/", ""),
    ("http://ns.google.com/photos/1.0/audio/", ""),
    ("http://ns.adobe.com/hdr-gain-map/1.0/", ""),
    ("http://ns.apple.com/HDRGainMap/1.0/", ""),
    ("http://ns.adobe.com/xmp/note/", "HasExtendedXMP"),
];

/// The properties that say whose a picture is, in the same form.
const OF_RIGHTS: [(&str, &str); 6] = [
    ("http://purl.org/dc/elements/1.1/", "rights"),
    ("http://purl.org/dc/elements/1.1/", "creator"),
    ("http://purl.org/dc/elements/1.1/", "contributor"),
    ("http://purl.org/dc/elements/1.1/", "publisher"),
    ("http://ns.adobe.com/xap/1.0/rights/", ""),
    ("http://creativecommons.org/ns#", ""),
];
/// What holds the properties.
const STRUCTURE: [(&str, &str); 4] = [
    ("adobe:ns:meta/", ""),
    ("http://www.w3.org/1999/02/22-rdf-syntax-ns#", ""),
    ("http://www.w3.org/XML/1998/namespace", ""),
    ("http://www.w3.org/2000/xmlns/", ""),
];

/// `None` if it tells of attachments, and is too broken for that to be taken out.
pub(super) fn for_copy(xmp: &[u8]) -> Option<Vec<u8>> {
    let mentions = |namespace: &str| memmem::find(xmp, namespace.as_bytes()).is_some();
    if OF_ATTACHMENTS.iter().any(|(namespace, _)| mentions(namespace)) {
        return filtered(xmp, |namespace, name| !is_among(&OF_ATTACHMENTS, namespace, name))
            .ok()
            .map(|rest| made_upright(&rest));
    }
    Some(made_upright(xmp))
}

/// It is empty if `xmp` has no rights, or is broken.
pub(super) fn only_rights(xmp: &[u8]) -> Vec<u8> {
    let has_rights = Cell::new(false);
    let keeps = |namespace: &ResolveResult<'_>, name: &str| {
        let is_right = is_among(&OF_RIGHTS, namespace, name);
        has_rights.set(has_rights.get() || is_right);
        is_right || is_among(&STRUCTURE, namespace, name)
    };
    let kept = filtered(xmp, keeps).ok().filter(|_| has_rights.get()).unwrap_or_default();
    // XMP ends in kilobytes of blank lines, as room for an editor.
    let lines = kept.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| !line.trim_ascii().is_empty()).flatten().copied().collect()
}

fn is_among(properties: &[(&str, &str)], namespace: &ResolveResult<'_>, name: &str) -> bool {
    let ResolveResult::Bound(namespace) = namespace else { return false };
    properties.iter().any(|&(known, start)| namespace.as_ref() == known && name.starts_with(start))
}

/// `keeps` gets each property's namespace and name. A property may be an element or an attribute.
fn filtered(
    xmp: &[u8],
    keeps: impl Fn(&ResolveResult<'_>, &str) -> bool,
) -> quick_xml::Result<Vec<u8>> {
    let mut reader = NsReader::from_reader(xmp);
    let mut writer = Writer::new(Vec::with_capacity(xmp.len()));
    loop {
        let event = reader.read_event()?;
        let is_dropped = |tag: &BytesStart<'_>| {
            let (namespace, name) = reader.resolver().resolve_element(tag.name());
            !keeps(&namespace, name.as_ref())
        };
        match event {
            Event::Eof => return Ok(writer.into_inner()),
            Event::Start(tag) if is_dropped(&tag) => _ = reader.read_to_end(tag.name())?,
            Event::Empty(tag) if is_dropped(&tag) => {}
            Event::Start(tag) => {
                writer.write_event(Event::Start(kept_attributes(&tag, &reader, &keeps)?))?
            }
            Event::Empty(tag) => {
                writer.write_event(Event::Empty(kept_attributes(&tag, &reader, &keeps)?))?
            }
            Event::Comment(_) => {}
            other => writer.write_event(other)?,
        }
    }
}

fn kept_attributes(
    tag: &BytesStart<'_>,
    reader: &NsReader<&[u8]>,
    keeps: impl Fn(&ResolveResult<'_>, &str) -> bool,
) -> quick_xml::Result<BytesStart<'static>> {
    let mut kept = tag.to_owned();
    kept.clear_attributes();
    for attribute in tag.attributes() {
        let mut attribute = attribute?;
        let (namespace, name) = reader.resolver().resolve_attribute(attribute.key);
        if keeps(&namespace, name.as_ref()) {
            // It may have stood between single quotes, and is written between double ones.
            attribute.value = attribute.value.replace('"', "&quot;").into();
            kept.push_attribute(attribute);
        }
    }
    Ok(kept)
}

/// XMP with its own copy of the orientation reset, whether that is an attribute or an element.
fn made_upright(xmp: &[u8]) -> Vec<u8> {
    const NAME: &[u8] = b"tiff:Orientation";
    let mut upright = xmp.to_vec();
    for at in memmem::find_iter(xmp, NAME) {
        let mut rest = upright[at + NAME.len()..].iter_mut();
        if let Some(digit @ b'2'..=b'8') = rest.find(|byte| !b"=\"'> \t\r\n".contains(byte)) {
            *digit = b'1';
        }
    }
    upright
}
