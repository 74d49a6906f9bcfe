//! Talks to the model server, in a folder that holds one spec file and its model.

use std::fs;
use std::sync::LazyLock;

use clap::Parser;
use tempfile::TempDir;
use tensorlift::Client;

use crate::options::Target;
use crate::serve::{self, Session};

/// A spec file that fits [`MODEL`].
pub const SPEC: &[u8] = include_bytes!("spec.txt");
/// Commands that load that spec file and run its model.
pub const COMMANDS: &[u8] = include_bytes!("commands.txt");

const MODEL: &str = "func.func @main(%x: tensor<1x2xf32>) -> tensor<1x1xui64> {
  %0 = stablehlo.slice %x [0:1, 1:2] : (tensor<1x2xf32>) -> tensor<1x1xf32>
  %1 = stablehlo.convert %0 : (tensor<1x1xf32>) -> tensor<1x1xui64>
  return %1 : tensor<1x1xui64>
}";

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    target: Target,
}

static SERVER: LazyLock<(TempDir, Target, Client)> = LazyLock::new(|| {
    let (folder, Arguments { target }) = (TempDir::new().unwrap(), Arguments::parse_from(["serve", "--threads=1"]));
    fs::create_dir(folder.path().join("root")).unwrap();
    fs::write(folder.path().join("root/model"), MODEL).unwrap();
    (folder, target, Client::new())
});

/// Sends the commands, with `spec` in the file `spec`. Each must get one line in reply, until the server is closed.
pub fn converse(spec: &[u8], commands: &[u8]) {
    // Without a slash, no path leads further out than the temporary folder.
    let confined = |bytes: &[u8]| Vec::from_iter(bytes.iter().map(|&byte| if byte == b'/' { b'_' } else { byte }));
    let ((folder, target, client), mut replies) = (&*SERVER, Vec::new());
    let (root, spec) = (folder.path().join("root"), confined(spec));
    if fs::read(root.join("spec")).ok().as_ref() != Some(&spec) {
        fs::write(root.join("spec"), spec).unwrap();
    }
    serve::converse(Session::new(client, target, root), &confined(commands)[..], &mut replies).unwrap();

    let replies = String::from_utf8(replies).unwrap();
    let sent = commands.split(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty()).count();
    let is_closed = replies.lines().last() == Some("Closing");
    assert!(replies.lines().count() == sent || is_closed && replies.lines().count() < sent, "{replies}");
    assert!(!replies.contains(|letter: char| letter.is_control() && letter != '\n'), "{replies:?}");
}
