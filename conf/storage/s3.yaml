# Credentials and the endpoint come from the usual AWS_* variables or ~/.aws.
url: s3://${oc.env:EVOSTUDY_BUCKET}/evostudy-results
