# The manual as a site: `mkdocs serve` shows it, and `mkdocs build` writes it to out/manual.
site_name: newsalpha
site_description: From a news archive to a backtest, with nothing from the future in it
site_dir: out/manual
use_directory_urls: false  # so that the pages also open straight from the disk
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
hooks: [docs/site/hooks.py]
exclude_docs: |
  site/hooks.py
  __pycache__/
watch: [README.md, CHANGELOG.md]

theme:
  name: material
  font: false  # no page asks another host for anything
  icon: {logo: material/newspaper-variant-outline}
  features: [navigation.sections, navigation.footer, navigation.top, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      toggle: {icon: material/weather-night, name: Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Light}
extra: {generator: false}
extra_css: [site/manual.css]

markdown_extensions:
  - tables
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [lib]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - The ideas: ideas.md
  - Guides:
      - Bring a vendor's feed: guide-vendor.md
      - Use free data: guide-free-data.md
      - Try variants: guide-variants.md
      - Go to a cluster: guide-cluster.md
      - Go live: guide-live.md
  - Your data:
      - The study file: study-file.md
      - News files: news.md
      - Vendors' replies: vendors.md
      - Feeds without symbols: tagging.md
      - Market files: market.md
      - Prices: prices.md
      - Clocks: clocks.md
      - DataFrames: dataframes.md
  - From text to score:
      - Documents: documents.md
      - Labels: labels.md
      - Models: models.md
      - Language models: language-models.md
  - Trading:
      - The daily backtest: backtest.md
      - Costs and capacity: costs.md
      - The intraday backtest: intraday.md
      - Scoring and monitoring: scoring.md
  - Judging a result:
      - The report: report.md
      - Statistics and the verdict: statistics.md
      - Slices and decay: slices.md
      - Variants: variants.md
      - A rival signal: rival.md
      - The audit: audit.md
  - Running:
      - Stages and reruns: running.md
      - Spark: spark.md
      - Clusters and Airflow: cluster.md
      - GPUs: gpu.md
  - Reference:
      - Commands: commands.md
      - Keys: keys.md
      - Models' parameters: parameters.md
      - Python: python.md
      - Outputs: outputs.md
  - The project:
      - Results: results.md
      - The public data sets: public-data.md
      - Performance: performance.md
      - Architecture: architecture.md
      - Changelog: CHANGELOG.md
