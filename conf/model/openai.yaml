# The key comes from OPENAI_API_KEY. Add `prices` to count dollars.
kind: openai
name: ???
