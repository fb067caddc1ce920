//! Runs Argon2 on one thread of its own, away from those that serve requests.

use std::sync::{LazyLock, mpsc};

use tokio::sync::oneshot;
use waypost_domain::Invalid;
use waypost_domain::secret::PasswordHash;

type Work = Box<dyn FnOnce() + Send>;

/// Each hash takes a core and 19 MB, which the allocator then keeps for the thread that used them.
static QUEUE: LazyLock<mpsc::Sender<Work>> = LazyLock::new(|| {
    let (queue, waiting) = mpsc::channel::<Work>();
    let thread = std::thread::Builder::new().name("passwords".into());
    thread.spawn(|| waiting.into_iter().for_each(|work| work())).expect("a thread can be started");
    queue
});

pub async fn hash(field: &'static str, password: &str, min_characters: usize) -> Result<PasswordHash, Invalid> {
    let password = password.to_owned();
    in_turn(move || PasswordHash::of(field, &password, min_characters)).await
}

pub async fn matches(hash: &PasswordHash, password: &str) -> bool {
    let (hash, password) = (hash.clone(), password.to_owned());
    in_turn(move || hash.matches(&password)).await
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (reply, outcome) = oneshot::channel();
    _ = QUEUE.send(Box::new(move || {
        if !reply.is_closed() {
            _ = reply.send(work());
        }
    }));
    outcome.await.expect("hashing does not panic")
}
