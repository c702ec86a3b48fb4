kind: openai
name: ${oc.env:MODEL_NAME}
base_url: ${oc.env:MODEL_URL}
api_key_env: MODEL_KEY
max_tokens: 2000
prices: {input: 0.40, output: 1.60}   # dollars per million tokens
