# `pre-commit install` turns this on. It runs the project's own pinned tools, so it agrees with CI.
repos:
  - repo: local
    hooks:
      - id: lint
        name: make lint
        entry: make lint
        language: system
        pass_filenames: false
        files: \.(py|lua|toml)$
