site_name: vantrees
site_dir: build/manual
use_directory_urls: false  # so that the pages also open from a folder
exclude_docs: |
  hooks.py
  __pycache__/

theme:
  name: material
  font: false  # the site loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [style.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/hooks.py]

markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3, slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [docs/hooks.py:PlainDefaults]
            inherited_members: true
            line_length: 76
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Reading a floor: guides/floor.md
      - Planning a trial: guides/trial.md
      - Running it between sites: guides/run.md
      - The worst case over a range: guides/worst-case.md
      - Starting from a table: guides/table.md
      - Starting from assumptions: guides/assumptions.md
      - Stating a privacy budget: guides/budget.md
      - Limiting the bits sent: guides/bits.md
      - Planning a study: guides/planning.md
      - A study on one page: guides/page.md
      - Checking and sharing a result: guides/sharing.md
      - Simulating protocols: guides/simulation.md
      - Using your own likelihood: guides/likelihoods.md
      - Estimating a curve: guides/curves.md
      - Rates and closed forms: guides/rates.md
      - Training a classifier: guides/training.md
      - Using Flower: guides/flower.md
      - Protection and attack: guides/leakage.md
  - The mathematics:
      - mathematics/bound.md
      - mathematics/sharp.md
      - mathematics/scores.md
      - mathematics/assumed.md
      - mathematics/whole-records.md
      - mathematics/privacy.md
      - mathematics/symmetric.md
      - mathematics/bits.md
      - mathematics/models.md
      - mathematics/function-classes.md
      - mathematics/at-a-point.md
      - mathematics/rates.md
      - mathematics/protocols.md
      - mathematics/leakage.md
  - Reference:
      - reference/glossary.md
      - reference/installation.md
      - reference/command-line.md
      - reference/python.md
      - reference/problem-file.md
      - reference/tables.md
      - reference/results.md
      - reference/formulas.md
      - reference/training.md
      - reference/datasets.md
      - reference/limits.md
      - reference/benchmarks.md
      - reference/sofim.md
      - reference/compatibility.md
      - architecture.md
