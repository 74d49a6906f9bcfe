//! All that an executable is made from, and its stored form, which only the build that wrote it reads.

use serde::{Deserialize, Serialize};

use super::container::{Reader, Section, Writer};
use crate::codegen::Artifact;
use crate::ir::{Interface, Signature};
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Packing};

#[derive(Serialize, Deserialize)]
pub struct Compiled {
    pub interface: Interface,
    pub artifact: Artifact,
}

impl Compiled {
    pub fn write(&self, writer: &mut Writer, key: &blake3::Hash) {
        // A packed constant is stored as its source, which a saved program holds in any case.
        let constants = self.artifact.resources.constants.iter().map(|constant| {
            let (source, packing) = constant.packed_from().unzip();
            let stored = source.as_ref().unwrap_or(constant);
            ((writer.add_array(stored), stored.shape().clone()), packing)
        });
        let constants: Vec<_> = constants.collect();
        writer.set(Section::CodeKey, key.as_bytes().into());
        writer.set(Section::Code, postcard::to_stdvec(&(self, constants)).expect("a compiled program is plain data"));
    }

    /// The code in a file, if it was written under this key.
    pub fn read(reader: &Reader<'_>, key: &blake3::Hash) -> Option<Self> {
        if reader.section(Section::CodeKey) != key.as_bytes() {
            return None;
        }
        let (mut compiled, constants): (Self, Vec<(_, Option<Packing>)>) =
            postcard::from_bytes(reader.section(Section::Code)).ok()?;
        let (stored, packings): (Vec<(usize, ArrayShape)>, Vec<_>) = constants.into_iter().unzip();
        let constants = reader.arrays(stored).ok()?.into_iter().zip(packings).map(|(stored, packing)| match packing {
            Some(packing) => stored.packed(packing).ok(),
            None => Some(stored),
        });
        compiled.artifact.resources.constants = constants.collect::<Option<_>>()?;
        Some(compiled)
    }

    pub(super) fn origins_mut(&mut self) -> impl Iterator<Item = &mut Origin> {
        let Interface { name: _, signature: Signature { parameters, result: _ }, effects } = &mut self.interface;
        let parameters = parameters.iter_mut().map(|parameter| &mut parameter.origin);
        parameters.chain(effects.iter_mut().map(|(_, origin)| origin)).chain(self.artifact.resources.origins_mut())
    }
}
