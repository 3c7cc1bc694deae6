//! A request's parameters, from its query and from the parts of its body.

use axum::body::Bytes;
use http_body_util::{BodyExt, Full};
use tokio::runtime::Handle;

use super::schema::Wanted;
use crate::serve::refusal::{Kind, Refusal, Result};

/// Each mask costs a pass over the picture, which no limit of the engine's counts.
const MAX_PARAMETERS: usize = 1000;

/// The longest part that is taken for text. As JSON it takes many times that, outside the budget.
const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub(super) enum Sent {
    /// From the query, or a string in a chain.
    Text(String),
    /// A file, or text that came as a part.
    Part(Bytes),
}

impl Sent {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Part(bytes) => {
                (bytes.len() <= MAX_TEXT_BYTES).then(|| str::from_utf8(bytes).ok())?
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::serve) struct Parameters {
    /// Each with its name, in the order that they came.
    pub(super) sent: Vec<(String, Sent)>,
    /// Whether the file is the operator's, whose metadata no client may have.
    pub withholds_metadata: bool,
}

impl Parameters {
    pub fn of_query(query: Option<&str>) -> Result<Self> {
        let mut parameters = Self::default();
        for (name, text) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            parameters.add(name.into(), Sent::Text(text.into()))?;
        }
        Ok(parameters)
    }

    fn add(&mut self, name: String, sent: Sent) -> Result<()> {
        if self.sent.len() >= MAX_PARAMETERS {
            return Err(
                Kind::LIMIT.because(format_args!("there are over {MAX_PARAMETERS} parameters"))
            );
        }
        self.sent.push((name, sent));
        Ok(())
    }

    pub fn of_pairs(pairs: Vec<(String, String)>) -> Self {
        let sent = pairs.into_iter().map(|(name, text)| (name, Sent::Text(text)));
        Self { sent: sent.collect(), ..Self::default() }
    }

    pub fn add_file(&mut self, file: Bytes) {
        self.add_part("file", file);
    }

    pub fn add_part(&mut self, name: &str, part: Bytes) {
        self.sent.push((name.into(), Sent::Part(part)));
    }

    pub fn is_empty(&self) -> bool {
        self.sent.is_empty()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.sent.iter().find(|(own, _)| own == name)?.1.text()
    }

    /// Takes out a parameter that is the route's and not the job's.
    pub fn take(&mut self, name: &str) -> Result<Option<String>> {
        let mut taken = self.sent.extract_if(.., |(own, _)| own == name);
        match (taken.next(), taken.next()) {
            (_, Some(_)) => Err(Refusal::options(format!("`{name}` is given twice"))),
            (first, None) => Ok(first.and_then(|(_, sent)| sent.text().map(Into::into))),
        }
    }

    /// It must be called on a thread that may block.
    pub fn add_parts(&mut self, body: Bytes, boundary: String) -> Result<()> {
        let malformed = |error: multer::Error| {
            Kind::BAD_REQUEST.because(format_args!("the multipart body is malformed: {error}"))
        };
        let mut parts = multer::Multipart::new(Full::new(body).into_data_stream(), boundary);
        Handle::current().block_on(async {
            while let Some(part) = parts.next_field().await.map_err(malformed)? {
                let name = part.name().unwrap_or_default().to_owned();
                // This is how a browser sends a file input for which nothing was chosen.
                let is_nameless = part.file_name() == Some("");
                let bytes = part.bytes().await.map_err(malformed)?;
                if !(is_nameless && bytes.is_empty()) {
                    self.add(name, Sent::Part(bytes))?;
                }
            }
            Ok(())
        })
    }

    /// Whether the answer depends on the header `Accept`.
    pub fn depend_on_accept(&self) -> bool {
        let is_auto =
            |sent: &Sent| sent.text().is_some_and(|it| it.eq_ignore_ascii_case(Wanted::AUTO));
        self.sent.iter().any(|(name, sent)| name == "format" && is_auto(sent))
    }
}
