//! What every operation does, and the macro that registers them.

use super::{Context, Stage};
use crate::backend::Backend;
use crate::runtime::{Result, Runtime};
use crate::stream::Boxed;

pub(crate) trait Operator: Clone {
    /// Checks the options, and does no work. `stage` comes with the input's header. This leaves it
    /// with the output's, and with the memory and the time that the operation will take.
    fn plan(&self, stage: &mut Stage) -> Result<()>;

    /// Wraps `input` in the stream that gives the output. An operation whose output depends on what
    /// the frames show, such as a carve, does its search now.
    fn open<'a, B: Backend + 'a>(
        &self,
        context: &mut Context<B>,
        input: Boxed<'a, B>,
    ) -> Result<Boxed<'a, B>>;

    /// Whether it rewinds an input of unknown length, so that a pipe must be kept in a file.
    fn reads_twice(&self) -> bool {
        false
    }
}

/// Reads the headers of any file that an operation brings. Most bring none.
pub(crate) trait Prepare {
    type Prepared: Operator;

    fn prepare(self, runtime: &Runtime<'_>) -> Result<Self::Prepared>;
}

impl<T: Operator> Prepare for T {
    type Prepared = Self;

    fn prepare(self, _: &Runtime<'_>) -> Result<Self> {
        Ok(self)
    }
}

/// Defines `Operation` and `Prepared`, with a variant for each type. The request layer makes flags,
/// parameters and keywords from this. Those after the `;` are added by the engine, and have no name.
macro_rules! operations {
    ($($type:ident = $name:literal),+; $($own:ident),+) => {
        /// One thing that a job does to its frames. A job has a list of them.
        ///
        /// ```
        /// use frameseam::Operation;
        ///
        /// let list = r#"[{"composite": {"crop": "400x300+100+60"}}, {"seamcarve": {"width": "50%"}}]"#;
        /// let operations: Vec<Operation> = serde_json::from_str(list)?;
        /// assert_eq!(operations.len(), 2);
        /// assert!(serde_json::from_str::<Operation>(r#"{"composite": {"wdith": 64}}"#).is_err());
        /// # Ok::<(), serde_json::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[schemars(description = "One thing that a job does to its frames")]
        #[non_exhaustive]
        pub enum Operation {
            $(#[doc = concat!("The operation `", $name, "`.")] $type($type),)+
        }

        $(impl From<$type> for Operation {
            fn from(options: $type) -> Self {
                Self::$type(options)
            }
        })+

        impl Operation {
            /// Each operation's name, and the schema of its options.
            pub(crate) const KINDS: &[(&str, fn(&mut schemars::SchemaGenerator) -> schemars::Schema)] =
                &[$(($name, <$type as schemars::JsonSchema>::json_schema)),+];

            pub(crate) fn name(&self) -> &'static str {
                match self { $(Self::$type(_) => $name,)+ }
            }

            pub(crate) fn prepare(self, runtime: &Runtime<'_>) -> Result<Prepared> {
                match self { $(Self::$type(it) => it.prepare(runtime).map(Prepared::$type),)+ }
            }
        }

        /// An operation that is ready to be planned.
        #[derive(Clone)]
        pub(crate) enum Prepared {
            $($type(<$type as Prepare>::Prepared),)+
            $($own($own),)+
        }

        impl Prepared {
            fn plan(&self, stage: &mut Stage) -> Result<()> {
                match self { $(Self::$type(it) => it.plan(stage),)+ $(Self::$own(it) => it.plan(stage),)+ }
            }

            pub fn open<'a, B: Backend + 'a>(
                &self,
                context: &mut Context<B>,
                input: Boxed<'a, B>,
            ) -> Result<Boxed<'a, B>> {
                match self { $(Self::$type(it) => it.open(context, input),)+ $(Self::$own(it) => it.open(context, input),)+ }
            }

            pub fn reads_twice(&self) -> bool {
                match self { $(Self::$type(it) => it.reads_twice(),)+ $(Self::$own(it) => it.reads_twice(),)+ }
            }
        }
    };
}
pub(super) use operations;
