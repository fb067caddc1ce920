//! Closes connections whose clients have stopped reading: after a while, or at once if there are many.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::{Timeout, timeout};

const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// Each holds a response in memory.
const MAX_STALLED: usize = 200;
/// Left alone, the kernel takes megabytes for a client that reads nothing, and each response has to be made.
#[cfg(target_os = "linux")]
const MAX_UNSENT_BYTES: u32 = 32 << 10;

/// The connections that are waiting to write, longest first. Dropping one's sender closes it.
pub struct Stalls {
    most: usize,
    waiting: Mutex<(u64, BTreeMap<u64, oneshot::Sender<()>>)>,
}

pub struct Watched {
    stream: TcpStream,
    stalls: Arc<Stalls>,
    stall: Option<Stall>,
}

struct Stall {
    stalls: Arc<Stalls>,
    number: u64,
    end: Pin<Box<Timeout<oneshot::Receiver<()>>>>,
}

impl Stalls {
    /// They never take more than a quarter of all connections.
    pub fn among(connections: usize) -> Arc<Self> {
        Arc::new(Self { most: MAX_STALLED.min(connections.div_ceil(4)), waiting: Mutex::default() })
    }

    pub fn watch(self: &Arc<Self>, stream: TcpStream) -> Watched {
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT_BYTES);
        Watched { stream, stalls: self.clone(), stall: None }
    }

    fn join(self: &Arc<Self>) -> Stall {
        let ((sender, closed), (count, waiting)) = (oneshot::channel(), &mut *self.waiting.lock());
        *count += 1;
        waiting.insert(*count, sender);
        if waiting.len() > self.most {
            waiting.pop_first();
        }
        Stall { stalls: self.clone(), number: *count, end: Box::pin(timeout(WRITE_TIMEOUT, closed)) }
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        self.stalls.waiting.lock().1.remove(&self.number);
    }
}

impl Watched {
    fn after_write(&mut self, context: &mut Context, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        self.stall.get_or_insert_with(|| self.stalls.join()).end.as_mut().poll(context).map(|_| {
            self.stall = None;
            // Otherwise the kernel would go on holding what was not sent.
            _ = self.stream.set_zero_linger();
            Err(ErrorKind::TimedOut.into())
        })
    }
}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.after_write(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, parts);
        self.after_write(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
