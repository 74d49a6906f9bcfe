//! Calls of an executable that run as replicas.

use super::{Launch, Replica};
use crate::error::{Error, Result};
use crate::ir::Grid;
use crate::runtime::arguments::Inputs;
use crate::runtime::environment::Environment;
use crate::runtime::{Argument, CancelToken, Executable, RunOptions};
use crate::tensor::Literal;

impl Executable {
    /// Runs each of the client's [local replicas](crate::Client::local_replicas) on arguments of its own, and gives
    /// all their results. The other calls give every replica the same arguments, and return the first one's result.
    pub fn execute_replicas<A: Argument>(
        &self,
        arguments: impl IntoIterator<Item = A>,
        options: &RunOptions,
    ) -> Result<Vec<Literal>> {
        let (arguments, launch) = (Vec::from_iter(arguments), self.launch.unwrap_or(Launch::Client));
        let local = self.client.replicas.local(launch);
        let bind = |(arguments, replica): (_, usize)| {
            let mut inputs = Inputs::default();
            let bound = inputs.bind(self.name(), self.signature(), arguments);
            bound.map(|()| inputs).map_err(|error| error.with_note(format!("for replica {replica}")))
        };
        let inputs = if arguments.len() == local.len() {
            arguments.iter().zip(local.clone()).map(bind).collect::<Result<Vec<_>>>()
        } else {
            let (name, count, given) = (self.name(), local.len(), arguments.len());
            Err(Error::invalid_argument(format!("{name} runs {count} replicas here, but has arguments for {given}")))
        };
        let inputs = inputs.inspect_err(|error| self.refuse(error))?;
        for (inputs, arguments) in inputs.iter().zip(&arguments).filter(|_| self.signature().has_donations()) {
            inputs.claim(self.signature(), arguments, |_, _| false);
        }
        let run =
            |environment: &Environment<'_>| self.run_replica(&inputs[environment.process() - local.start], environment);
        self.under(options, |token| {
            let outcome = self.as_replicas(launch, token, run, run);
            let (first, mut results) = outcome.inspect_err(|error| self.client.note_failure(self.name(), error))?;
            results.insert(0, first);
            Ok(results)
        })
    }

    /// The same program with the client's first replica as its only one. It uses that replica's feeds, and its
    /// collectives have no other members. A program that fixes its own number of replicas keeps it.
    pub fn first_replica_only(mut self) -> Self {
        if let Some(Launch::Client) = self.launch {
            self.launch = Some(Launch::Own(Grid::SINGLE));
        }
        self
    }

    /// Whether it has feeds, collectives or several replicas, so that a run may wait for others and be seen by them.
    pub fn is_distributed(&self) -> bool {
        self.launch.is_some()
    }

    /// One whole run on shared inputs. `first` runs the first local replica, and the others' results are dropped.
    #[inline]
    pub(in crate::runtime) fn replicated<R>(
        &self,
        inputs: &Inputs<'_>,
        token: &CancelToken,
        first: impl FnOnce(&Environment<'_>) -> Result<R>,
    ) -> Result<R> {
        let Some(launch) = self.launch else {
            return first(&Environment { effects: &self.effects, token, replica: None });
        };
        Ok(self.as_replicas(launch, token, first, |environment| self.run_replica(inputs, environment).map(drop))?.0)
    }

    /// Whether a run's inputs are read by one replica only, which may then overwrite those that are donated.
    pub(in crate::runtime) fn has_one_reader(&self) -> bool {
        self.launch.is_none_or(|launch| self.client.replicas.local(launch).len() == 1)
    }

    /// Ends a call that failed before it ran. On MPI, the other processes must not be left waiting for it.
    #[cold]
    pub(in crate::runtime) fn refuse(&self, error: &Error) {
        if let Some(launch) = self.launch {
            let token = CancelToken::new();
            token.cancel_with(error);
            _ = self.as_replicas(launch, &token, |_| Ok(()), |_| Ok(()));
        }
    }

    #[inline(never)]
    fn as_replicas<F, R: Send>(
        &self,
        launch: Launch,
        token: &CancelToken,
        first: impl FnOnce(&Environment<'_>) -> Result<F>,
        others: impl Fn(&Environment<'_>) -> Result<R> + Sync,
    ) -> Result<(F, Vec<R>)> {
        let first = |replica: &Replica<'_>| first(&self.environment(replica));
        self.client
            .replicas
            .run(launch, &self.client.memory, token, first, |replica| others(&self.environment(replica)))
    }

    fn environment<'a>(&'a self, replica: &'a Replica<'a>) -> Environment<'a> {
        Environment { effects: &self.effects, token: replica.token, replica: Some(replica) }
    }
}
