//! Presets: sets of parameters to which the operator has given names.

use std::collections::BTreeMap;
use std::io;

use super::parameters::{Parameters, Sent};
use super::{recipe, schema};
use crate::request::Command;
use crate::serve::refusal::{Kind, Refusal, Result};
use crate::serve::settings::invalid;

/// Those that a stranger may choose, where only presets are allowed. More would be more jobs to order.
const USUAL_DPRS: [&str; 5] = ["1", "1.5", "2", "3", "4"];

pub(in crate::serve) struct Presets(BTreeMap<String, Parameters>);

impl Presets {
    /// Each comes as a query.
    pub fn new(queries: &BTreeMap<String, String>) -> io::Result<Self> {
        let parse = |(name, query): (&String, &String)| match checked(name, query) {
            Ok(parameters) => Ok((name.clone(), parameters)),
            Err(refusal) => Err(invalid(format!("the preset `{name}`: {}", refusal.message))),
        };
        queries.iter().map(parse).collect::<io::Result<_>>().map(Self)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Puts the parameters of each preset in place of `preset`. A later preset overrules an earlier one,
    /// and the request's own parameters overrule them all.
    pub fn expand(&self, mut own: Parameters) -> Result<Parameters> {
        let Some(names) = own.take("preset")? else { return Ok(own) };
        let mut all = Parameters::default();
        for name in names.split(',') {
            let missing = || Refusal::options(format!("there is no preset {name:?}"));
            all.overrule_with(self.0.get(name).ok_or_else(missing)?.clone());
        }
        all.overrule_with(own);
        Ok(all)
    }
}

/// A preset may be only a part of a job, so each of its parameters is checked alone.
fn checked(name: &str, query: &str) -> Result<Parameters> {
    if name.is_empty() || name.contains(',') {
        return Err(Refusal::options("a name may not be empty or have a comma"));
    }
    let parameters = Parameters::of_query(Some(query))?;
    let [composite, seamcarve] = [Command::Composite, Command::Seamcarve].map(schema::syntax);
    for (name, sent) in &parameters.sent {
        let syntax = if seamcarve.find(name).is_ok() { &seamcarve } else { &composite };
        syntax.parse([(name, recipe::given(syntax.find(name)?, sent.clone())?)])?;
    }
    Ok(parameters)
}

impl Parameters {
    fn overrule_with(&mut self, later: Self) {
        self.sent.retain(|(name, _)| later.sent.iter().all(|(other, _)| other != name));
        self.sent.extend(later.sent);
    }

    /// Refuses all but one preset, and a usual `dpr`.
    pub fn check_only_presets(&self) -> Result<()> {
        let is_allowed = |(name, sent): &(String, Sent)| match (name.as_str(), sent.text()) {
            ("preset", Some(names)) => !names.contains(','),
            ("dpr", Some(dpr)) => USUAL_DPRS.contains(&dpr),
            _ => false,
        };
        if self.sent.iter().all(is_allowed) && self.sent.iter().any(|(name, _)| name == "preset") {
            return Ok(());
        }
        let dprs = USUAL_DPRS.join(", ");
        Err(Kind::FORBIDDEN.because(format_args!(
            "this service takes one `preset`, and no other parameter but a `dpr` of {dprs}"
        )))
    }
}
