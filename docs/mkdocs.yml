# Build from the repository's root: mkdocs build --strict -f docs/mkdocs.yml
site_name: tslm
docs_dir: .
site_dir: ../site
exclude_docs: mkdocs.yml
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            heading_level: 3
            inherited_members: true
            filters: ["!^_", "!^plan$"]
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
nav:
  - index.md
  - tutorial.md
  - fable.md
  - Guides:
      - forecasts.md
      - scenarios.md
      - diagnostics.md
      - model-search.md
      - rolling.md
      - backtesting.md
      - plots.md
      - files.md
      - command-line.md
      - dask.md
  - Models:
      - autocorrelation.md
      - automatic.md
      - glm.md
      - quantile.md
      - mixed.md
      - bayesian.md
  - Reference:
      - time.md
      - formulas.md
      - api.md
      - methods.md
      - limits.md
      - benchmarks.md
      - architecture.md
