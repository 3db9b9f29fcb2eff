site_name: widemargin
site_description: Fast support vector machines and optimisers, with a true certificate on every result
site_dir: build/site
strict: true
# The built pages open from the disk too, and fetch nothing. Only the search needs a server.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [manual.css]

nav:
  - Home: index.md
  - Start:
      - From a table to a model: tables.md
      - Coming from scikit-learn: scikit-learn.md
      - Coming from LIBSVM: libsvm.md
      - Minimising a function: optimizers.md
  - Walk-throughs:
      - From the margin to the kernel: from-margin-to-kernel.md
      - Gradient descent in seven runs: gradient-descent.md
  - Topics:
      - The certificate: certificate.md
      - Linear models: linear.md
      - Kernels: kernels.md
      - Tuning: tuning.md
      - Probabilities: probabilities.md
      - Margins and figures: margins.md
      - Model files: model-files.md
      - Exporting: onnx.md
      - GPU: gpu.md
      - Cluster: cluster.md
  - Reference:
      - Commands: reference/commands.md
      - Estimators: reference/estimators.md
      - Tables and files: reference/files.md
      - Kernels: reference/kernels.md
      - Optimisers: reference/optimize.md
      - Figures: reference/plot.md
  - About:
      - Limits: limits.md
      - Performance: performance.md
      - Architecture: architecture.md

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {toc_depth: 2}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            extensions: [docs/hooks.py:MarkdownDocstrings]
            filters: ["!^_"]
            line_length: 100
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
