//! Writes the options in a message as a front end's users know them.

use super::syntax::PARAMETERS;

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// `--max-bytes`, and `--method smart`.
    Flags,
    /// As in a query. The engine's options are flags, since only the operator can set them.
    Parameters,
    /// As in Python: `method="smart"`.
    Keywords,
}

impl Spelling {
    /// A message has its options in backticks. What it quotes of a user's text stays as it is.
    pub fn spell(self, message: &impl ToString) -> String {
        let message = message.to_string();
        let mut spelt = String::new();
        let mut rest = message.as_str();
        while let Some(start) = rest.find(['`', '"']) {
            let mark = &rest[start..=start];
            let Some((inside, after)) = rest[start + 1..].split_once(mark) else { break };
            let option = self.option(inside).filter(|_| mark == "`");
            spelt += &rest[..start];
            spelt += &option.unwrap_or_else(|| format!("{mark}{inside}{mark}"));
            rest = after;
        }
        spelt + rest
    }

    /// `text` is `name` or `name=value`. Gives `None` if it is no option, or is already spelt right.
    fn option(self, text: &str) -> Option<String> {
        let (name, value) = text.split_once('=').unwrap_or((text, ""));
        // `sheet` is each front end's own option, but the request layer speaks of it.
        let group = PARAMETERS.iter().find(|it| it.name == name || it.group == name)?.group;
        if self == Self::Flags || self == Self::Parameters && group == "engine" {
            return Some(format!("--{} {value}", name.replace('_', "-")).trim_end().into());
        }
        (self == Self::Keywords && !value.is_empty()).then(|| format!("`{name}={value:?}`"))
    }
}
