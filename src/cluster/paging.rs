//! Sizes the pages of a list by their bytes.
//!
//! The API server counts a page in objects, and a tenant's objects can have a megabyte each. So a page that turns out too
//! large is abandoned unread, and asked for again in smaller parts.

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::client::Body;

const MAX_BYTES: usize = 4 << 20;
const MAX_OBJECTS: u32 = 500;

#[derive(Clone, Copy, Debug)]
pub struct PageSize(pub u32);

impl Default for PageSize {
    fn default() -> Self {
        Self(64)
    }
}

impl PageSize {
    /// Reads a page that was asked for in this size, and sizes the next. `None` if it must be asked for again.
    pub async fn read(&mut self, body: Body) -> Result<Option<Bytes>, tower::BoxError> {
        let limit = if self.0 == 1 { usize::MAX } else { MAX_BYTES };
        let page = match Limited::new(body, limit).collect().await {
            Ok(page) => Some(page.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => None,
            Err(error) => return Err(error),
        };
        self.0 = match &page {
            None => self.0.div_ceil(4),
            Some(page) if page.len() < MAX_BYTES / 4 => MAX_OBJECTS.min(self.0 * 2),
            Some(_) => self.0,
        };
        Ok(page)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_shrink_until_they_fit_and_grow_while_they_are_small() {
        let cases = [
            (64, 5 << 20, false, 16),
            (3, 5 << 20, false, 1),
            (1, 5 << 20, true, 1),
            (4, 3 << 20, true, 4),
            (64, 9, true, 128),
            (256, 9, true, 500),
        ];
        for (objects, bytes, is_read, next) in cases {
            let mut size = PageSize(objects);
            let page = futures::executor::block_on(size.read(vec![b' '; bytes].into())).unwrap();
            assert_eq!((page.is_some(), size.0), (is_read, next), "{objects} objects in {bytes} bytes");
        }
    }
}
