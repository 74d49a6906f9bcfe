//! Which files the server makes and deletes, however it ends.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use super::{SPEC, connect, folder, has_pipes, server};

#[test]
fn a_blank_line_ends_the_server() {
    let folder = folder();
    let mut connection = connect(&folder);
    assert_eq!(has_pipes(&folder), [true; 2]);
    connection.commands.write_all(b"\r\n").unwrap();
    assert!(connection.server.wait().unwrap().success());
    assert_eq!(has_pipes(&folder), [false; 2]);
}

#[test]
fn a_signal_leaves_no_pipe_behind() {
    let folder = folder();
    let mut connection = connect(&folder);
    assert!(Command::new("sh").args(["-c", &format!("kill {}", connection.server.id())]).status().unwrap().success());
    assert_eq!(connection.server.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(has_pipes(&folder), [false; 2]);
}

#[test]
fn a_file_in_a_pipes_place_is_kept() {
    let folder = folder();
    std::os::unix::fs::symlink("absent", folder.path().join("link")).unwrap();
    for (paths, fault) in [
        (["m.acpo", "replies"], "cannot make the pipe m.acpo: something that is not a pipe is there"),
        (["commands", "m.acpo"], "cannot make the pipe m.acpo"),
        (["link", "replies"], "cannot make the pipe link"),
        (["absent/commands", "replies"], "cannot make the pipe absent/commands"),
        (["commands", "./commands"], "commands cannot be both pipes"),
    ] {
        let ended = server(&folder).args(paths).output().unwrap();
        let errors = String::from_utf8(ended.stderr).unwrap();
        assert!(ended.status.code() == Some(1) && errors.contains(fault), "{errors}");
        assert_eq!(has_pipes(&folder), [false; 2]);
    }
    assert!(folder.path().join("link").is_symlink());

    let connection = connect(&folder);
    fs::rename(folder.path().join("m.acpo"), folder.path().join("replies")).unwrap();
    assert!(connection.end().success());
    assert_eq!(has_pipes(&folder), [false, true]);
    assert_eq!(fs::read_to_string(folder.path().join("replies")).unwrap(), SPEC);
}

#[test]
fn a_pipe_that_someone_else_made_is_used_and_left() {
    let folder = folder();
    assert!(Command::new("mkfifo").arg(folder.path().join("commands")).status().unwrap().success());
    let mut connection = connect(&folder);
    connection.follow("GetStatus => Active");
    assert!(connection.end().success());
    assert_eq!(has_pipes(&folder), [true, false]);
}
