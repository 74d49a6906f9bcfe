//! `tensorlift serve`: answers a compiler's questions to its models, by the ACPO protocol over two named pipes.

mod model;
#[cfg(unix)]
mod pipes;
mod session;
mod spec;

use std::error::Error;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tensorlift::Client;

pub use self::session::Session;
use crate::Outcome;
use crate::options::Target;

/// A failure's text goes into a reply.
type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Room for a million features. A longer line is refused without being kept.
const MAX_LINE_BYTES: usize = 64 << 20;

#[derive(clap::Args)]
pub struct Serve {
    /// The named pipe to make for commands
    #[arg(value_name = "CMD_PIPE")]
    commands: PathBuf,
    /// The named pipe to make for replies
    #[arg(value_name = "RESPONSE_PIPE")]
    replies: PathBuf,
    /// Where the relative paths of spec files and models start [default: the working directory]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

#[cfg(unix)]
pub fn serve(arguments: Serve, target: &Target, client: &Client) -> Outcome {
    let session = Session::new(client, target, arguments.root.unwrap_or_default());
    pipes::connect(&arguments.commands, &arguments.replies, |commands, replies| {
        converse(session, io::BufReader::with_capacity(64 << 10, commands), replies)
    })?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(unix))]
pub fn serve(_: Serve, _: &Target, _: &Client) -> Outcome {
    Err("the model server needs Unix's named pipes".into())
}

/// Gives each line one line in reply, until a blank one, the end of the commands or `CloseMLInterface`.
pub fn converse(mut session: Session<'_>, mut commands: impl BufRead, mut replies: impl Write) -> io::Result<()> {
    let (mut bytes, mut reply) = (Vec::new(), String::new());
    while !session.is_closed() {
        bytes.clear();
        reply.clear();
        commands.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes)?;
        let is_cut = bytes.len() == MAX_LINE_BYTES && !bytes.ends_with(b"\n");
        // Validating is several times faster than the lossy conversion.
        let line = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
        let line = line.trim_ascii();
        let (command, arguments) = line.split_once(|letter: char| letter.is_ascii_whitespace()).unwrap_or((line, ""));
        let outcome = if is_cut {
            commands.skip_until(b'\n')?;
            Err(format!("the line is longer than {MAX_LINE_BYTES} bytes").into())
        } else if line.is_empty() {
            break;
        } else {
            tensorlift::catch_panic(|| Ok(session.answer(command, arguments, &mut reply)))
                .unwrap_or_else(|bug| Err(bug.into()))
        };
        if let Err(error) = outcome {
            reply = format!("ERROR in {command:.100}: {:.2000}", error.to_string()).replace(breaks_line, " ");
        }
        reply.push('\n');
        replies.write_all(reply.as_bytes())?;
    }
    Ok(())
}

fn breaks_line(letter: char) -> bool {
    letter.is_control() || letter.is_whitespace() && letter != ' '
}
