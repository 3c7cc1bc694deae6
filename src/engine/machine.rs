//! How much memory this process may use.

use std::path::Path;

use sysinfo::{MemoryRefreshKind, System};

/// In bytes. A quarter is left for the program, its threads, and what the allocator keeps.
pub fn default_budget() -> u64 {
    let bounds = [installed(), of_cgroup(), of_resource_limits()];
    bounds.into_iter().flatten().min().unwrap_or(u64::MAX) / 4 * 3
}

fn installed() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    Some(system.total_memory()).filter(|&bytes| bytes > 0)
}

/// `sysinfo` looks only at the root group, so it sees a container's limit but not a service's.
fn of_cgroup() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    least_in_groups(&groups, Path::new("/sys/fs/cgroup"))
}

/// The lowest limit on any of `groups`, or on any group above one.
fn least_in_groups(groups: &str, mount: &Path) -> Option<u64> {
    let min = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| {
            std::fs::read_to_string(mount.join(group).join(file)).ok()?.trim().parse::<u64>().ok()
        };
        Path::new(group).ancestors().filter_map(limit).min()
    };
    groups.lines().filter_map(min).min()
}

#[cfg(unix)]
fn of_resource_limits() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::Data, Resource::As].into_iter().filter_map(|kind| getrlimit(kind).current).min()
}

#[cfg(not(unix))]
fn of_resource_limits() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::least_in_groups;

    #[test]
    fn a_group_is_held_to_the_lowest_limit_above_it() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "700\n"),
            ("memory.max", "900\n"),
            ("memory/old/memory.limit_in_bytes", "300\n"),
        ] {
            let file = mount.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, limit).unwrap();
        }
        let min = |groups| least_in_groups(groups, mount.path());
        assert_eq!(min("0::/a/b\n"), Some(700));
        assert_eq!(min("0::/\n"), Some(900));
        assert_eq!(min("5:cpu:/a\n4:memory:/old\n"), Some(300));
        assert_eq!(min("4:memory:/\n"), None);
    }
}
