//! The compact function: keeps the archive, its index and the catalog up to date, every five minutes.

use lambda_runtime::{LambdaEvent, service_fn};
use serde::de::IgnoredAny;
use waypost_aws::RetryPolicy;

use crate::{Environment, Error};

pub async fn run(environment: Environment) -> Result<(), Error> {
    let app = &environment.app(environment.background_base_url(), RetryPolicy::BACKGROUND);
    lambda_runtime::run(service_fn(|_: LambdaEvent<IgnoredAny>| async move {
        app.upkeep.run().await.map_err(|error| Error::from(format!("{error:?}")))
    }))
    .await
}
