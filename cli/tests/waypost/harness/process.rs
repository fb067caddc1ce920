//! Runs the real `waypost` binary.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::Client;

/// The command, with none of the caller's settings, and with no way to reach AWS.
pub fn waypost() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_waypost"));
    command.env_clear().envs([
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
    ]);
    command
}

/// A data folder that outlives the processes that serve it.
pub struct Home(tempfile::TempDir);

impl Home {
    pub const KEY: &str = "the-administrators-key-for-these-tests";

    pub fn new() -> Self {
        Self::within(std::env::temp_dir())
    }

    pub fn within(folder: PathBuf) -> Self {
        Self(tempfile::tempdir_in(folder).unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn data(&self) -> PathBuf {
        self.path().join("data")
    }

    pub fn serve(&self, arguments: &[&str]) -> Process {
        Process::serve(&self.data(), &self.path().join("log"), arguments)
    }

    pub fn serve_as(&self, base_url: &str) -> Process {
        self.serve(&["--base-url", base_url, "--admin-key", Self::KEY])
    }
}

/// A running `waypost serve`. Dropping it is `kill -9`.
pub struct Process {
    child: Child,
    /// What it printed at start.
    pub welcome: String,
    /// Has no key.
    pub client: Client,
}

impl Process {
    /// Its log is added to `log`, which must be outside `data`.
    pub fn serve(data: &Path, log: &Path, arguments: &[&str]) -> Self {
        Self::try_to_serve(data, log, arguments).unwrap_or_else(|| panic!("{}", std::fs::read_to_string(log).unwrap()))
    }

    /// `None` if it refuses to start.
    pub fn try_to_serve(data: &Path, log: &Path, arguments: &[&str]) -> Option<Self> {
        let mut child = waypost()
            .args(["serve", "--listen", "127.0.0.1:0", "--data"])
            .arg(data)
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(File::options().create(true).append(true).open(log).unwrap())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        let mut welcome = String::new();
        while !welcome.contains("curl ") && !welcome.contains("Dashboard: ") {
            if output.read_line(&mut welcome).unwrap() == 0 {
                assert_eq!(child.wait().unwrap().code(), Some(1));
                return None;
            }
        }
        let address = welcome.lines().next().unwrap().rsplit(' ').next().unwrap();
        let client = Client::new(&format!("http://{address}"), None);
        Some(Self { child, welcome, client })
    }

    /// The key that a first start printed.
    pub fn printed_key(&self) -> &str {
        self.welcome.split_whitespace().find(|word| word.starts_with("wp_")).unwrap()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `field` is `RssAnon` for now, or `VmHWM` for the peak.
    #[cfg(target_os = "linux")]
    pub fn megabytes(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
        line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024
    }

    /// Stops it cleanly.
    pub fn terminate(mut self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
