//! `Job::save` writes a file whole or not at all.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use common::*;

#[test]
fn a_job_that_fails_midway_leaves_the_earlier_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.y4m");
    fs::write(&path, "earlier").unwrap();
    let video = Video::small(900).bytes();
    cpu().job(&video[..video.len() - 9]).strict(true).save(Format::Y4m, &path).unwrap_err();
    assert_eq!(fs::read(&path).unwrap(), b"earlier");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_file_that_is_replaced_keeps_its_owner_its_mode_and_the_links_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["a.gif", "link.gif"].map(|name| folder.path().join(name));
    fs::write(&path, ORBIT).unwrap();
    symlink("a.gif", &link).unwrap();
    // Only root can give a file away. Anyone else then checks that it stays their own.
    _ = chown(&path, Some(1234), Some(4321));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let access = || fs::metadata(&path).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = access();

    cpu().job(Input::file(&path)).range(..2).save(Format::Gif, &link).unwrap();
    assert_eq!((access(), delays_of(&fs::read(&path).unwrap()).len()), (before, 2));
    assert!(link.is_symlink());
}

#[test]
fn a_device_is_written_as_it_stands() {
    assert_eq!(cpu().job(ORBIT).save(Format::Gif, "/dev/null").unwrap().frames, 24);
    assert!(!fs::metadata("/dev/null").unwrap().is_file());
}
