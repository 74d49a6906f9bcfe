//! A client that connects and talks as LLVM's does. The benchmark uses it too.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::Duration;

pub const SERVER: &str = env!("CARGO_BIN_EXE_tensorlift");
pub const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/acpo");

pub struct Connection {
    pub server: Child,
    pub commands: File,
    replies: BufReader<File>,
    reply: String,
}

impl Connection {
    /// Starts a copy of the launcher in `folder`, from another working directory.
    pub fn launch(folder: &Path) -> Self {
        let launcher = folder.join("MLInterface.py");
        std::fs::copy(Path::new(EXAMPLE).join("MLInterface.py"), &launcher).unwrap();
        Self::start(Command::new("python3").arg(launcher).env("TENSORLIFT", SERVER), folder)
    }

    /// Gives the server the paths `commands` and `replies` in `folder`, and waits for it to make them.
    pub fn start(server: &mut Command, folder: &Path) -> Self {
        let (commands, replies) = (folder.join("commands"), folder.join("replies"));
        let mut server = server.args([&commands, &replies]).spawn().unwrap();
        while !replies.exists() {
            assert_eq!(server.try_wait().unwrap(), None, "the server made no pipe");
            thread::sleep(Duration::from_micros(100));
        }
        let replies = BufReader::new(File::open(replies).unwrap());
        Self { server, commands: File::create(commands).unwrap(), replies, reply: String::new() }
    }

    /// Sends a line, which has its line end, and gives the reply without one.
    pub fn send(&mut self, line: &[u8]) -> &str {
        self.commands.write_all(line).unwrap();
        self.reply.clear();
        self.replies.read_line(&mut self.reply).unwrap();
        self.reply.strip_suffix('\n').expect("the server replies")
    }

    /// Closes the commands, checks that there is no further reply, and waits for the server.
    pub fn end(mut self) -> ExitStatus {
        drop(self.commands);
        assert_eq!(std::io::read_to_string(self.replies).unwrap(), "");
        self.server.wait().unwrap()
    }
}
