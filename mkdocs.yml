site_name: shardlens
site_dir: build/site
use_directory_urls: false
hooks: [tools/site/hooks.py]
not_in_nav: |
  /examples/
  /tools/
  /LICENSE-*
  /NOTICES*
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  # The site loads nothing from other hosts.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search:
      # Names such as sl.pack and --skip-bad are found by their parts too.
      separator: '[\s\-,:!=\[\]()"`/.]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}

nav:
  - Start:
      - index.md
      - tutorial.md
      - installing.md
      - performance.md
  - Guides:
      - Train:
          - guides/classification.md
          - guides/self-supervised.md
          - guides/diffusion.md
          - guides/detection.md
          - guides/segmentation.md
          - guides/pathology.md
          - guides/features.md
      - Prepare data:
          - guides/packing.md
          - guides/inspecting.md
          - guides/changing.md
          - guides/integrity.md
      - Run:
          - guides/migrating.md
          - guides/own-code.md
          - guides/clusters.md
          - guides/object-storage.md
          - guides/rust.md
          - examples/index.md
  - Reference:
      - reference/README.md
      - reference/terms.md
      - reference/python.md
      - reference/commands.md
      - Loading:
          - reference/loader.md
          - reference/transforms.md
          - reference/python-steps.md
          - reference/samplers.md
          - reference/views.md
          - reference/object-storage.md
      - Packing:
          - reference/packing.md
          - reference/layouts.md
          - reference/sources.md
          - reference/classics.md
          - reference/labels.md
          - reference/annotations.md
          - reference/slides.md
          - reference/arrays.md
      - Keeping datasets:
          - reference/inspecting.md
          - reference/changing.md
          - reference/integrity.md
          - reference/compatibility.md
  - Internals:
      - architecture.md
      - format-spec.md
