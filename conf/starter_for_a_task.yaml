# yaml-language-server: $schema=study.schema.json
name: my_task
seeds: 5
budget: {evaluations: 50, dollars: 0.50}   # for each run
max_dollars: 7.50                          # for the whole study, over all its reruns

problems:
  task: {kind: program, path: TASK}

arms:   # `evostudy list` shows every scaffold
  openevolve:
    method: openevolve
    model: &model
      # The mutator is a control that edits at random, and needs no key.
      # For a language model, replace the next line by those below it.
      kind: mutator
      # kind: openai
      # name: my-model
      # base_url: http://127.0.0.1:8000/v1   # any OpenAI-compatible server
      # api_key_env: MY_KEY
      # max_tokens: 4096
      # prices: {input: 0.40, output: 1.60}  # dollars per million tokens
  shinka: {method: shinka, model: *model}
  best_of_n: {method: best_of_n, model: *model}
