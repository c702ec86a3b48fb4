import os
import tempfile

from hypothesis import settings

# Nothing in the suite may reach beyond this machine or touch the developer's own state.
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummysecret",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    DAGSTER_DISABLE_TELEMETRY="1",
    OPENAI_API_KEY="dummy",
    OPENAI_BASE_URL="http://127.0.0.1:9/v1",
    OPENBLAS_NUM_THREADS="1",
)
os.environ.pop("DAGSTER_HOME", None)
_home = tempfile.TemporaryDirectory(prefix="evostudy-home-")
os.environ["EVOSTUDY_HOME"] = _home.name

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

pytest_plugins = ["tests.browser", "tests.object_storage"]
