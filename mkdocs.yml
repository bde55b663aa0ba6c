site_name: fairk
site_description: Clustering that is fair, and can prove it
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            filters: ["!^_"]
nav:
  - Guides:
      - index.md
      - choosing.md
      - siting.md
      - representatives.md
      - balance.md
      - capacities.md
      - how-many-clusters.md
      - calling-from-your-package.md
  - Reference:
      - input.md
      - results.md
      - audits.md
      - cluster.md
      - estimators-and-plots.md
      - reference.md
      - limits.md
      - Performance:
          - performance.md
          - performance/wide.md
          - performance/cluster.md
          - performance/proportional.md
          - performance/travel-times.md
          - performance/bound.md
          - performance/spectral.md
          - performance/balance.md
          - performance/data.md
      - methods.md
      - proved-and-calibrated.md
      - architecture.md
